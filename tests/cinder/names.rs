//! Names from a recording stay text, and readable, in every output.

use std::fs;

use crate::support::*;

/// Each as long as the name in the reference recording that it replaces.
const TYPE: (&str, &str) = ("System.Decimal[]", "<b>\x1b[2J;`|\"\n試 ");
const METHOD: (&str, &str) = ("PriceHistory", "</script>Ж\r");

/// The gallery's leak with other names, by way of `docs/format.md`.
fn renamed(names: &[(&str, &str)]) -> Vec<u8> {
    let original = include_bytes!("../../recordings/leak.cndr");
    let mut file = original[..16].to_vec();
    let mut rest = &original[16..];
    while let Some((header, after)) = rest.split_first_chunk::<22>() {
        let [stored, plain] = [6, 10].map(|at| u32::from_le_bytes(header[at..at + 4].try_into().unwrap()));
        let payload = &after[..stored as usize];
        let mut payload =
            if stored == plain { payload.into() } else { miniz_oxide::inflate::decompress_to_vec(payload).unwrap() };
        for (old, new) in names {
            while let Some(at) = payload.windows(old.len()).position(|window| window == old.as_bytes()) {
                payload[at..at + old.len()].copy_from_slice(new.as_bytes());
            }
        }
        let header =
            [&header[..6], [plain, plain, crc32fast::hash(&payload)].map(u32::to_le_bytes).as_flattened()].concat();
        file.extend([&header, &crc32fast::hash(&header).to_le_bytes()[..], &payload].concat());
        rest = &after[stored as usize..];
    }
    file
}

#[test]
fn control_characters_markup_and_other_scripts_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("odd.cndr"), renamed(&[TYPE, METHOD])).unwrap();
    assert_eq!(report(folder.path(), "odd.cndr")["leak"]["suspects"][0]["type"], TYPE.1);
    for words in [
        "report odd.cndr",
        "report odd.cndr --by type --top 30",
        "check odd.cndr --no-leak",
        "diff gallery:calm odd.cndr --top 50",
        "diff gallery:calm odd.cndr --markdown --top 50",
        "export odd.cndr --format folded -o -",
        "export odd.cndr --format speedscope -o -",
    ] {
        let shown = text(&cinder(folder.path(), words).output().unwrap().stdout);
        let line = shown.lines().find(|line| line.contains('試')).unwrap_or_else(|| panic!("{words}: {shown}"));
        assert!(
            line.contains("<b>") && !shown.contains(|letter: char| letter.is_control() && letter != '\n'),
            "{words}: {line}"
        );
        match words {
            _ if words.contains("markdown") => {
                assert!(line.replace("\\|", "").matches('|').count() == 6 && line.contains("`` <b>"), "{line}")
            }
            _ if words.contains("folded") => assert!(line.rsplit(';').next().unwrap().starts_with("<b>"), "{line}"),
            _ => {}
        }
    }
}

#[cfg(feature = "gui")]
#[test]
fn a_picture_tells_apart_letters_that_its_own_fonts_lack() {
    let fonts = std::process::Command::new("fc-list").arg(":lang=zh").output().ok();
    let fonts = needs("a Chinese font", fonts.filter(|fonts| !fonts.stdout.is_empty()));
    let Some(folder) = fonts.and_then(|_| crate::pictures::studio()) else { return };
    // Boxes for the missing letters would make the two the same, since neither name moves a bar.
    let [one, other] = ["Price價格7", "Price歷史7"].map(|name| {
        fs::write(folder.path().join("odd.cndr"), renamed(&[(METHOD.0, name)])).unwrap();
        succeeds(&mut cinder(folder.path(), "export odd.cndr --format still -o -")).stdout
    });
    assert!(one != other);
}

#[test]
fn a_recording_has_neither_arguments_nor_the_payloads_of_marks() {
    let Some(place) = Place::newest() else { return };
    let mut program = place.launch("-o out.cndr --marks Workloads-Orders", "orders 0 --password=hunter2");
    program.ask("100000");
    program.ask("exit");
    program.exit_code();
    let file = fs::read(place.folder().join("out.cndr")).unwrap();
    let inflated = (0..file.len() - 22).filter(|&at| file[at..].starts_with(&[0xC1, 0x6E, 0x64, 0xF7]));
    let inflated =
        inflated.flat_map(|at| miniz_oxide::inflate::decompress_to_vec(&file[at + 22..]).unwrap_or_default());
    let all = text(&inflated.collect::<Vec<_>>()) + &text(&file);
    assert!(
        all.contains("Orders.Batch") && all.contains("Shipped") && !all.contains("hunter2") && !all.contains("secret")
    );
}
