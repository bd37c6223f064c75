//! How much more memory a process can take before the system kills something for it.
//!
//! On Linux that is set by its control group and by each one above it, in either version of the interface. Elsewhere
//! only the machine's own memory is known.

use std::fs;
use std::path::{Path, PathBuf};

use sysinfo::System;

/// Version 1 writes "no limit" as a number near 2^63.
const UNLIMITED: u64 = 1 << 60;

/// Where one version of the interface is, and what it calls things.
struct Interface {
    /// What precedes the group's path in `/proc/PID/cgroup`.
    marker: &'static str,
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// In `memory.stat`: the two lists of the file cache, and the part of them that programs have mapped.
    cache: [&'static str; 3],
}

static INTERFACES: [Interface; 2] = [
    Interface {
        marker: ":memory:",
        mount: "/sys/fs/cgroup/memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        cache: ["total_active_file", "total_inactive_file", "total_mapped_file"],
    },
    Interface {
        marker: "0::",
        mount: "/sys/fs/cgroup",
        limit: "memory.max",
        usage: "memory.current",
        cache: ["active_file", "inactive_file", "file_mapped"],
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub free: u64,
    /// The tightest limit, which may be the machine's memory.
    pub limit: u64,
}

/// The control groups that limit one process.
#[derive(Clone, Default)]
pub struct Limits(Vec<(PathBuf, &'static Interface)>);

impl Limits {
    pub fn of(pid: u32) -> Self {
        Self::under(Path::new(""), &fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default())
    }

    /// A container can see its own group at the mount itself, whatever its path is said to be. Going through all the
    /// ancestors finds that too.
    fn under(root: &Path, membership: &str) -> Self {
        let mut groups = Vec::new();
        for interface in &INTERFACES {
            let Some((_, path)) = membership.lines().find_map(|line| line.split_once(interface.marker)) else {
                continue;
            };
            for ancestor in Path::new(path).ancestors() {
                let folder = PathBuf::from(format!("{}{}{}", root.display(), interface.mount, ancestor.display()));
                if number(&folder.join(interface.limit)).is_some_and(|limit| limit < UNLIMITED) {
                    groups.push((folder, interface));
                }
            }
        }
        Self(groups)
    }

    pub fn shares_a_group_with(&self, other: &Self) -> bool {
        self.0.iter().any(|(folder, _)| other.0.iter().any(|(others, _)| others == folder))
    }

    /// What is free under the tightest of them, or in the machine. Unknown where the system tells neither.
    pub fn room(&self) -> Option<Room> {
        let groups = self.0.iter().filter_map(|(folder, interface)| room_in_group(folder, interface));
        groups.chain(room_in_machine()).min_by_key(|room| room.free)
    }
}

fn room_in_group(folder: &Path, interface: &Interface) -> Option<Room> {
    let limit = number(&folder.join(interface.limit))?;
    let usage = number(&folder.join(interface.usage))?;
    let statistics = fs::read_to_string(folder.join("memory.stat")).ok()?;
    let [active, inactive, mapped] = interface.cache.map(|name| {
        let value = statistics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok());
        value.unwrap_or(0u64)
    });
    // The system drops cached files before it kills, and nobody misses those that are not mapped.
    let droppable = (active + inactive).saturating_sub(mapped);
    Some(Room { free: (limit + droppable).saturating_sub(usage).min(limit), limit })
}

fn room_in_machine() -> Option<Room> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    Some(Room { free: system.available_memory(), limit: system.total_memory() }).filter(|room| room.free > 0)
}

fn number(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn version_2_is_read_up_to_the_tightest_ancestor_and_unmapped_cache_is_room() {
        let root = tempfile::tempdir().unwrap();
        for (group, limit, usage) in [("pod", "9000", "8000"), ("pod/app", "7000", "4000"), ("pod/app/own", "max", "9")]
        {
            let folder = root.path().join("sys/fs/cgroup").join(group);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("memory.max"), format!("{limit}\n")).unwrap();
            fs::write(folder.join("memory.current"), format!("{usage}\n")).unwrap();
            fs::write(folder.join("memory.stat"), "file_mapped 50\ninactive_file 300\nactive_file 100\n").unwrap();
        }
        assert_eq!(Limits::under(root.path(), "0::/pod/app/own\n").room(), Some(Room { free: 1350, limit: 9000 }));
    }
}
