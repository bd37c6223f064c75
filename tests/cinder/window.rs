//! The real window, under Xvfb.

use crate::pictures::studio;
use crate::support::*;

/// The graph once it has stopped changing.
fn at_rest(display: &Display) -> Vec<[u8; 3]> {
    let mut last = Vec::new();
    eventually("the picture to rest", || {
        sleep(1.0);
        std::mem::replace(&mut last, display.graph()) == last
    });
    last
}

#[test]
fn the_gallery_plays_pauses_scrubs_zooms_and_exports() {
    let Some((folder, display)) = studio().zip(Display::start()) else { return };
    let mut app = display.open(&mut cinder(folder.path(), ""));
    let first = display.graph();
    eventually("the picture to move", || display.graph() != first);

    let scrub = |x: u32| {
        display.xdotool(&format!("mousemove {x} 700 click 1 mousemove 700 5"));
        at_rest(&display)
    };
    display.xdotool("key space key Escape");
    let middle = scrub(400);
    let late = scrub(1100);
    assert!(middle != late && scrub(400) == middle);
    display.xdotool("mousemove 640 545 sleep 0.5 click 1 mousemove 700 5");
    assert!(at_rest(&display) != middle);
    display.xdotool("key Escape");
    at_rest(&display);

    // Nothing at all is drawn while paused.
    let before = app.usage().0;
    sleep(1.0);
    assert!(app.usage().0 - before < 0.05);
    display.xdotool("key e");
    eventually("the export", || folder.path().join("leak.png").exists());
    display.xdotool("key ctrl+q");
    assert_eq!(app.exit_code(), Some(0));
}

#[test]
fn a_live_window_keeps_capturing_while_paused_and_saves_and_lets_go() {
    let Some(((folder, display), runtime)) = studio().zip(Display::start()).zip(runtimes().pop()) else { return };
    let (shop, address) = runtime.shop("leak");
    let _shoppers = runtime.shoppers(&address, 200, 120);
    let mut app =
        display.open(&mut cinder(folder.path(), &format!("attach {} -o out.cndr --survivors off", shop.pid())));
    let recorded = || report(folder.path(), "out.cndr");
    display.xdotool("key space");
    let paused = at_rest(&display);
    let until = number(&recorded()["duration_s"]);
    eventually("the capture to go on", || number(&recorded()["duration_s"]) > until + 2.0);
    assert!(display.graph() == paused);

    // The first G only shows the pause that the second accepts.
    display.xdotool("key End key s sleep 2 key g sleep 2");
    assert_eq!(recorded()["overhead"]["induced_collections"], 0);
    display.xdotool("key g");
    eventually("the collection", || {
        recorded()["overhead"]["induced_collections"] != 0 && recorded()["survivors"]["on"] == true
    });
    display.xdotool("key ctrl+s");
    eventually("the saved file", || folder.path().join("Shop.cndr").exists());
    app.signal("INT");
    assert_eq!((app.exit_code(), shop.sessions()), (Some(0), Some(0)));
    for file in ["out.cndr", "Shop.cndr"] {
        let report = report(folder.path(), file);
        assert!(
            report["complete"] == true
                && report["events_lost"] == 0
                && number(&row(&report["functions"], "Storefront.Search")["total_bytes"]) > 0.0
        );
    }
}

#[test]
fn the_analyst_view_filters_by_range_and_leads_from_the_suspect_to_the_editor() {
    let Some((folder, display)) = studio().zip(Display::start()) else { return };
    let editor = folder.path().join("vim");
    let source = folder.path().join("Shop/Storefront.cs");
    std::fs::create_dir(source.parent().unwrap()).unwrap();
    std::fs::write(&source, include_str!("../../samples/Shop/Storefront.cs")).unwrap();
    std::fs::write(&editor, "#!/bin/sh\necho \"$@\" > edited\n").unwrap();
    succeeds(std::process::Command::new("chmod").arg("+x").arg(&editor));
    let mut app = display.open(cinder(folder.path(), "play gallery:leak --at 39").env("CINDER_EDITOR", &editor));
    let after = |words: &str| {
        display.xdotool(&format!("{words} sleep 1 mousemove 900 3"));
        at_rest(&display)
    };
    after("sleep 2 key 2");
    let whole = after("");
    assert!(
        after("mousemove 400 90 mousedown 1 sleep 1 mousemove 500 90 sleep 1 mousemove 600 90 sleep 1 mouseup 1")
            != whole
    );
    assert!(after("key Escape key End") == whole);
    // While the field has the keyboard, these letters are not keys.
    assert!(after("key slash sleep 1 key a key r key r key a key y") != whole);
    assert!(after("key Escape") == whole);

    after("key 1 sleep 1 mousemove 1017 438 sleep 1 click 1");
    after("mousemove 855 246 sleep 1 click 1");
    let line = &report(folder.path(), "gallery:leak")["leak"]["suspects"][0]["line"];
    assert_eq!(
        std::fs::read_to_string(folder.path().join("edited")).unwrap().trim(),
        format!("+{line} {}", source.display())
    );
    display.xdotool("key ctrl+q");
    assert_eq!(app.exit_code(), Some(0));
}
