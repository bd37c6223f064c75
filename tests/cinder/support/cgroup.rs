//! A real memory limit, in a control group under this process's own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{eventually, needs};

pub struct MemoryLimit {
    folder: PathBuf,
    /// The names of its limit, its use, and the file that counts its kills.
    files: [&'static str; 3],
}

impl MemoryLimit {
    /// Its members may take this many bytes, and no swap.
    pub fn of(bytes: u64) -> Option<Self> {
        needs("a memory control group", Self::create(bytes))
    }

    fn create(bytes: u64) -> Option<Self> {
        let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
        let own = |controller: &str| groups.lines().find_map(|line| Some(line.split_once(controller)?.1));
        let (parent, swap, files) = match own(":memory:") {
            Some(own) => (
                format!("/sys/fs/cgroup/memory{own}"),
                "memory.swappiness",
                ["memory.limit_in_bytes", "memory.usage_in_bytes", "memory.oom_control"],
            ),
            None => (
                format!("/sys/fs/cgroup{}", own("0::")?),
                "memory.swap.max",
                ["memory.max", "memory.current", "memory.events"],
            ),
        };
        let group = Self { folder: tempfile::tempdir_in(parent).ok()?.keep(), files };
        _ = fs::write(group.folder.join(swap), "0");
        fs::write(group.folder.join(files[0]), bytes.to_string()).ok().map(|()| group)
    }

    /// The same command, run inside it from its start.
    pub fn around(&self, command: &Command) -> Command {
        let mut inside = Command::new("sh");
        inside.args(["-c", r#"echo $$ > "$0/cgroup.procs" && exec "$@""#]).arg(&self.folder);
        inside.arg(command.get_program()).args(command.get_args());
        command.get_current_dir().map(|folder| inside.current_dir(folder));
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => inside.env(name, value),
                None => inside.env_remove(name),
            };
        }
        inside
    }

    /// What it takes from now on counts.
    pub fn admit(&self, pid: &str) {
        fs::write(self.folder.join("cgroup.procs"), pid).unwrap();
    }

    /// Lowers the limit to this many bytes above the present use.
    pub fn leave(&self, spare: u64) {
        let used: u64 = self.read(1).trim().parse().unwrap();
        fs::write(self.folder.join(self.files[0]), (used + spare).to_string()).unwrap();
    }

    pub fn kills(&self) -> u64 {
        self.read(2).lines().find_map(|line| line.strip_prefix("oom_kill ")).unwrap().parse().unwrap()
    }

    fn read(&self, file: usize) -> String {
        fs::read_to_string(self.folder.join(self.files[file])).unwrap()
    }
}

impl Drop for MemoryLimit {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            eventually("the control group to empty", || fs::remove_dir(&self.folder).is_ok());
        }
    }
}
