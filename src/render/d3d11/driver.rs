//! The Direct3D device that all objects share: its one context, the results it is waiting for, and its failures.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use wgpu::custom::BoxDeviceLostCallback;
use windows::Win32::Graphics::Direct3D11::{ID3D11Device, ID3D11DeviceContext};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The object that a `Create…` call puts in its last parameter.
pub fn made<T>(create: impl FnOnce(Option<*mut Option<T>>) -> windows::core::Result<()>) -> Result<T> {
    let mut object = None;
    create(Some(&raw mut object))?;
    object.context("Direct3D made no object")
}

/// Asks without waiting, and gives whether the result has come.
pub type Reading = Box<dyn FnMut(&ID3D11DeviceContext) -> Result<bool> + Send>;

pub enum Awaited {
    Reading(Reading),
    /// Told, once everything before it has come, whether the device is still well.
    Callback(Box<dyn FnOnce(bool) + Send>),
}

/// The immediate context is not thread-safe, and DXGI uses it too, so it is reached only through a lock.
pub struct Immediate {
    pub context: ID3D11DeviceContext,
    pub awaited: VecDeque<Awaited>,
}

#[derive(Default)]
pub struct Faults {
    pub on_error: Option<Arc<dyn wgpu::UncapturedErrorHandler>>,
    pub on_loss: Option<BoxDeviceLostCallback>,
    lost: bool,
    failed: bool,
}

pub struct Driver {
    pub device: ID3D11Device,
    pub info: wgpu::AdapterInfo,
    pub faults: Mutex<Faults>,
    immediate: Mutex<Immediate>,
}

impl fmt::Debug for Driver {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.info.name)
    }
}

impl Driver {
    pub fn new(device: ID3D11Device, context: ID3D11DeviceContext, info: wgpu::AdapterInfo) -> Self {
        let immediate = Mutex::new(Immediate { context, awaited: VecDeque::new() });
        Self { device, info, faults: Mutex::default(), immediate }
    }

    pub fn immediate(&self) -> MutexGuard<'_, Immediate> {
        lock(&self.immediate)
    }

    /// Reports a failure as wgpu does, out of line. An object that could not be made is `None` from then on.
    pub fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let error = match work() {
            Ok(done) => return Some(done),
            Err(error) => error,
        };
        if !self.is_lost() {
            let description = format!("Direct3D 11: {error:#}");
            let handler = {
                let mut faults = lock(&self.faults);
                faults.failed = true;
                faults.on_error.clone()
            };
            handler.unwrap_or_else(|| panic!("{description}"))(wgpu::Error::Internal {
                source: error.into(),
                description,
            });
        }
        None
    }

    pub fn is_lost(&self) -> bool {
        // SAFETY: the device is thread-safe, and the call has no parameters.
        if let Err(reason) = unsafe { self.device.GetDeviceRemovedReason() } {
            self.lose(wgpu::DeviceLostReason::Unknown, reason.message());
        }
        lock(&self.faults).lost
    }

    pub fn lose(&self, reason: wgpu::DeviceLostReason, message: String) {
        let callback = {
            let mut faults = lock(&self.faults);
            faults.lost = true;
            faults.on_loss.take()
        };
        callback.into_iter().for_each(|callback| callback(reason, message.clone()));
    }

    /// Collects the results that have come, in order. Gives whether none is left.
    pub fn collect(&self) -> bool {
        loop {
            let lost = self.is_lost();
            let mut immediate = self.immediate();
            match immediate.awaited.pop_front() {
                None => return true,
                Some(Awaited::Reading(_)) if lost => {}
                Some(Awaited::Reading(mut reading)) => match reading(&immediate.context) {
                    Ok(false) => {
                        immediate.awaited.push_front(Awaited::Reading(reading));
                        return false;
                    }
                    done => _ = self.attempt(|| done),
                },
                Some(Awaited::Callback(callback)) => {
                    drop(immediate);
                    let well = !lost && !lock(&self.faults).failed;
                    callback(well);
                }
            }
        }
    }
}
