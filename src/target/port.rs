//! A target that is reached through a diagnostic port, rather than found among this system's processes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sysinfo::{Pid, ProcessesToUpdate};

use super::expected::Expected;
use super::transport::{Caller, Endpoint, Port};
use super::{PATIENCE, Refusal, Target, attachable, ipc, plain, snapshot};
use crate::event::program_name;

pub(super) fn ask(endpoint: Endpoint) -> Result<Target, ipc::Error> {
    let info = ipc::process_info(&endpoint, &PATIENCE)?;
    let is_at_start = super::seems_at_start(&info) && matches!(endpoint, Endpoint::Caller(_));
    let name = Some(info.entry_assembly).filter(|name| !name.is_empty()).or_else(|| program_name(&info.command_line));
    Ok(Target {
        pid: info.pid,
        local_pid: None,
        is_at_start,
        is_32_bit: info.is_32_bit,
        name: name.unwrap_or_default(),
        runtime: info.runtime_version.split('+').next().map(String::from),
        command: info.command_line,
        resident: 0,
        executable: String::new(),
        cookie: info.cookie,
        suspended_at: None,
        endpoint,
    })
}

impl Target {
    /// With the command line that the system has, which a runtime at its start does not know yet.
    pub(super) fn run_as(self, command: String) -> Self {
        let name = program_name(&command).filter(|_| plain(&self.name) == "dotnet").unwrap_or(self.name);
        Self { name, command, ..self }
    }
}

/// Lets a runtime that has called run on, untraced.
pub(super) fn let_go(caller: Arc<Caller>) {
    std::thread::spawn(move || {
        let endpoint = Endpoint::Caller(caller);
        _ = ipc::resume(&endpoint, &PATIENCE);
        // It calls again at once whenever its call ends, so the next one is held open for as long as it lives.
        if let Ok(mut call) = endpoint.connect(&PATIENCE) {
            _ = call.set_timeout(None).and_then(|()| std::io::copy(&mut call, &mut std::io::sink()));
        }
    });
}

/// `spec` is a path, with `,listen` or `,connect` if it is not to be told by whether anything answers there.
///
/// `waiting` is asked, while Cinder listens, whether to go on, and is told what a runtime needs as its setting. The port
/// has to stay open during the capture.
pub fn at_port(spec: &str, waiting: impl Fn(&str) -> bool) -> Result<Option<(Target, Option<Port>)>, Refusal> {
    let (path, way) = match spec.trim().rsplit_once(',') {
        Some((path, way)) => (Path::new(path.trim()), Some(way.trim().to_lowercase())),
        None => (Path::new(spec.trim()), None),
    };
    let refuse = |why: String| Refusal::Port(path.display().to_string(), why);
    let answered = || ask(Endpoint::Server(path.into()));
    let connected = match way.as_deref() {
        Some("connect") => Some(answered().map_err(|error| refuse(why_unanswered(&error)))?),
        Some("listen") => None,
        Some(other) => return Err(refuse(format!("\"{other}\" is neither listen nor connect"))),
        None => answered().ok(),
    };
    if let Some(target) = connected {
        return Ok(Some((locate(target)?, None)));
    }
    let mut port =
        Port::listen(path).map_err(|error| refuse(format!("{error}; choose a new name in a shared folder")))?;
    let mut expected = Expected::new();
    while waiting(&super::transport::setting_for(path)) {
        if let Some(reason) = expected.next_absence(path) {
            return Err(reason);
        }
        if let Some(caller) = port.next(Duration::from_millis(100)) {
            let target = ask(Endpoint::Caller(caller)).map_err(|error| refuse(error.to_string()))?;
            port.pass_on(let_go);
            return Ok(Some((locate(target)?, Some(port))));
        }
    }
    Ok(None)
}

fn why_unanswered(error: &ipc::Error) -> String {
    use std::io::ErrorKind::{ConnectionRefused, NotFound, PermissionDenied};
    match error {
        ipc::Error::Io(cause) if cause.kind() == NotFound => "there is no such socket; name a runtime's own".into(),
        ipc::Error::Io(cause) if cause.kind() == PermissionDenied => {
            "it belongs to another user; run Cinder as that user or as root".into()
        }
        ipc::Error::Io(cause) if cause.kind() == ConnectionRefused => {
            "nothing listens there; its process has exited, or it is not a runtime's socket".into()
        }
        other => other.to_string(),
    }
}

/// Finds the same runtime among this system's processes, where its memory and its files can be read.
fn locate(target: Target) -> Result<Target, Refusal> {
    let is_same = |local: &Target| local.cookie == target.cookie;
    let by_own_id =
        attachable(&snapshot(ProcessesToUpdate::Some(&[Pid::from_u32(target.pid)]))?).into_iter().find(is_same);
    let local = match by_own_id {
        None => attachable(&snapshot(ProcessesToUpdate::All)?).into_iter().find(is_same),
        found => found,
    };
    match local {
        Some(local) => Target {
            local_pid: Some(local.pid),
            is_at_start: target.is_at_start || local.is_at_start,
            resident: local.resident,
            suspended_at: local.suspended_at,
            ..target.run_as(local.command)
        },
        None => target,
    }
    .if_supported()
}
