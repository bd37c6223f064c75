//! A capture of a stand-in runtime, which keeps count of the sessions that are open on it.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use super::*;
use crate::capture::nettrace::builder::{Builder, Dialect, bytes};

#[derive(Default)]
struct Runtime {
    /// By id. A stopped session is `None`.
    sessions: Vec<Option<UnixStream>>,
    buffers_mb: Vec<u64>,
}

impl Runtime {
    fn answer(&mut self, mut call: UnixStream, architecture: &str) {
        let mut header = [0; 20];
        call.read_exact(&mut header).unwrap();
        let mut request = vec![0; usize::from(u16::from_le_bytes([header[14], header[15]])) - 20];
        call.read_exact(&mut request).unwrap();
        let mut reply = |body: &[u8]| {
            let head = bytes().raw(&header[..14]).int(2, 20 + body.len() as u64).raw(&[0xFF, 0, 0, 0]);
            call.write_all(&head.raw(body).0).unwrap();
        };
        match header[16..18] {
            [4, 4] => {
                let texts = ["dotnet App.dll", "Linux", architecture, "App", "10.0.0"];
                let add = |info: crate::capture::nettrace::builder::Bytes, text: &str| {
                    info.int(4, text.len() as u64 + 1).utf16(text)
                };
                reply(&texts.into_iter().fold(bytes().int(8, 1 << 30).raw(&[7; 16]), add).0);
            }
            [2, 3] => {
                reply(&(self.sessions.len() as u64).to_le_bytes());
                self.buffers_mb.push(u32::from_le_bytes(request[..4].try_into().unwrap()).into());
                call.write_all(&Builder::new(Dialect::USUAL).out).unwrap();
                self.sessions.push(Some(call));
            }
            [2, 1] => {
                self.sessions[usize::from(request[0])].take().unwrap().write_all(&[1]).unwrap();
                reply(&request);
            }
            _ => reply(&[0; 4]),
        }
    }

    fn open_sessions(&self) -> usize {
        self.sessions.iter().flatten().count()
    }
}

fn stand_in(architecture: &'static str) -> (Target, Arc<Mutex<Runtime>>, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    let runtime = Arc::<Mutex<Runtime>>::default();
    let served = runtime.clone();
    thread::spawn(move || {
        listener.incoming().for_each(|call| served.lock().unwrap().answer(call.unwrap(), architecture))
    });
    let (target, _) = crate::target::at_port(&format!("{},connect", path.display()), |_| true).unwrap().unwrap();
    (target, runtime, folder)
}

#[test]
fn a_panic_behind_the_decoder_lets_go_of_the_target_with_nobody_waiting() {
    let (target, runtime, _folder) = stand_in("x64");
    let capture = Capture::start(&target, Options::default(), Box::new(|_| panic!("a planted fault"))).unwrap();
    let began = Instant::now();
    while !capture.is_detached() {
        assert!(began.elapsed() < Duration::from_secs(30), "it is still attached");
        thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(runtime.lock().unwrap().open_sessions(), 0);
    assert!(matches!(capture.wait(), Err(Failure::Panic)));
}

#[test]
fn a_capture_that_is_dropped_lets_go_of_the_target() {
    let (target, runtime, _folder) = stand_in("x64");
    let (batches, events) = mpsc::channel();
    let sink = move |batch| batches.send(batch).map_err(io::Error::other);
    drop(Capture::start(&target, Options::default(), Box::new(sink)).unwrap());
    assert!(matches!(events.into_iter().flatten().last(), Some(Event::End(_))));
    assert_eq!(runtime.lock().unwrap().open_sessions(), 0);
}

#[test]
fn a_32_bit_target_is_never_asked_for_a_buffer_that_wraps() {
    let (target, runtime, _folder) = stand_in("x86");
    let duration = Some(Duration::from_millis(50));
    let options = Options { buffer_mb: Some(4096), duration, snapshot: true, ..Options::default() };
    Capture::start(&target, options, Box::new(|_| Ok(()))).unwrap().wait().unwrap();
    let buffers = &runtime.lock().unwrap().buffers_mb;
    assert!(buffers.len() > 2 && buffers.iter().all(|size| (1..2048).contains(size)), "{buffers:?}");
}
