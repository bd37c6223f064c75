//! The system's readings of the target and of Cinder itself.

use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::event::{Footprint, MILLISECOND, Nanos, Usage};
use crate::target::Target;
use crate::target::system::{self, PipeThreads};

/// Unknown for a process that is gone, or that has given up its memory on its way out.
pub fn cpu_time(pid: u32) -> Option<Nanos> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, cpu_and_memory());
    let process = system.process(pid).filter(|process| process.memory() > 0)?;
    Some(process.accumulated_cpu_time() * MILLISECOND)
}

fn cpu_and_memory() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory()
}

pub struct Readings {
    system: Option<System>,
    /// The target, then Cinder.
    pids: [Pid; 2],
    /// The system's count of kills for memory, at the last two readings.
    kills: [Option<u64>; 2],
    cpu_at_start: [Option<Nanos>; 2],
    threads: PipeThreads,
    naming: Nanos,
    /// The EventPipe threads' time that is not streaming: naming, and the collections that Cinder triggers.
    aside: Nanos,
    pub latest: Usage,
}

impl Readings {
    /// With no id, for a target in another container, its readings are unknown.
    pub fn new(target: &Target) -> Self {
        let pid = target.local_pid.unwrap_or(i32::MAX as u32);
        let pids = [pid, std::process::id()].map(Pid::from_u32);
        let threads = PipeThreads::new(pid);
        let mut readings = Self {
            system: System::new().ok(),
            pids,
            kills: [None; 2],
            cpu_at_start: [None; 2],
            threads,
            naming: 0,
            aside: 0,
            latest: Usage::default(),
        };
        readings.take();
        if target.is_at_start {
            readings.threads.await_first_stream();
        }
        readings
    }

    pub fn footprint(&self) -> Footprint {
        let holdings = system::holdings(self.pids[0].as_u32());
        Footprint { threads: holdings.threads, private_bytes: holdings.private_bytes, ..Footprint::default() }
    }

    pub fn take(&mut self) -> Usage {
        if let Some(system) = &mut self.system {
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&self.pids), true, cpu_and_memory());
        }
        self.kills = [self.kills[1], system::out_of_memory_kills()];
        let [target, own] = [0, 1].map(|which| {
            let process = self.system.as_ref()?.process(self.pids[which]).filter(|process| process.memory() > 0)?;
            let cpu = process.accumulated_cpu_time() * MILLISECOND;
            Some((cpu.saturating_sub(*self.cpu_at_start[which].get_or_insert(cpu)), process.memory()))
        });
        self.latest = Usage {
            resident: target.map(|target| target.1),
            target_cpu: target.map(|target| target.0).or(self.latest.target_cpu),
            streaming: self.threads.read().map(|total| total.saturating_sub(self.aside)),
            naming: self.naming,
            own_cpu: own.map(|own| own.0),
            own_memory: own.map(|own| own.1),
            ..Usage::default()
        };
        self.latest
    }

    /// Whether the system has killed a process for memory in the last second or so.
    pub fn memory_ran_out(&self) -> bool {
        system::out_of_memory_kills() > self.kills[0].or(self.kills[1])
    }

    /// Books the CPU time that the runtime spends during `rundown` as naming. Gives it, where it can be read.
    pub fn naming(&mut self, rundown: impl FnOnce()) -> Option<Duration> {
        let cost = self.set_aside(rundown)?;
        self.naming += cost;
        Some(Duration::from_nanos(cost))
    }

    /// Keeps what the runtime's threads spend during `call` out of the cost of streaming, and gives it.
    pub fn set_aside(&mut self, call: impl FnOnce()) -> Option<Nanos> {
        let before = self.threads.read();
        call();
        let cost = self.threads.read()? - before?;
        self.aside += cost;
        Some(cost)
    }
}
