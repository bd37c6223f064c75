//! Timestamps, and knowing when the GPU has finished.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use wgpu::custom::*;
use windows::Win32::Foundation::S_OK;
use windows::Win32::Graphics::Direct3D11::*;
use windows::core::{BOOL, Interface};

use super::buffer::Buffer;
use super::driver::{Awaited, Driver, Reading, lock, made};

fn create(driver: &Driver, kind: D3D11_QUERY) -> Result<ID3D11Query> {
    // SAFETY: the description outlives the call.
    made(|out| unsafe { driver.device.CreateQuery(&D3D11_QUERY_DESC { Query: kind, MiscFlags: 0 }, out) })
}

/// `None` until the GPU has got there. `T` is the type that Direct3D gives for the query's kind.
fn answer<T: Default>(context: &ID3D11DeviceContext, query: &ID3D11Query) -> Result<Option<T>> {
    let mut answer = T::default();
    // SAFETY: `answer` has the size that is stated. The call goes through the table, since the wrapper hides S_FALSE.
    let status = unsafe {
        (context.vtable().GetData)(context.as_raw(), query.as_raw(), (&raw mut answer).cast(), size_of::<T>() as u32, 0)
    };
    status.ok()?;
    Ok((status == S_OK).then_some(answer))
}

pub fn after_all_work(driver: &Driver, then: Awaited) {
    let event = driver.attempt(|| create(driver, D3D11_QUERY_EVENT));
    let mut immediate = driver.immediate();
    if let Some(event) = event {
        // SAFETY: an event is only ever ended.
        unsafe { immediate.context.End(&event) };
        let reading = move |context: &ID3D11DeviceContext| Ok(answer::<BOOL>(context, &event)?.is_some());
        immediate.awaited.push_back(Awaited::Reading(Box::new(reading)));
    }
    immediate.awaited.push_back(then);
}

#[derive(Clone, Debug)]
pub struct QuerySet(Arc<Mutex<Written>>);

#[derive(Debug)]
struct Written {
    /// Spans the timestamps. It gives their frequency, and whether the clock held steady between them.
    clock: Option<ID3D11Query>,
    stamps: Vec<Option<ID3D11Query>>,
}

impl QuerySetInterface for QuerySet {
    fn destroy(&self) {}
}

impl QuerySet {
    pub fn new(driver: &Driver, wanted: &wgpu::QuerySetDescriptor) -> Self {
        driver.attempt(|| {
            ensure!(matches!(wanted.ty, wgpu::QueryType::Timestamp), "only timestamp queries are supported");
            Ok(())
        });
        Self(Arc::new(Mutex::new(Written { clock: None, stamps: vec![None; wanted.count as usize] })))
    }

    pub fn write(&self, driver: &Driver, context: &ID3D11DeviceContext, index: u32) -> Result<()> {
        let mut written = lock(&self.0);
        let stamp = create(driver, D3D11_QUERY_TIMESTAMP)?;
        // SAFETY: a clock is begun once, and a timestamp is only ever ended.
        unsafe {
            if written.clock.is_none() {
                context.Begin(&*written.clock.insert(create(driver, D3D11_QUERY_TIMESTAMP_DISJOINT)?));
            }
            context.End(&stamp);
        }
        *written.stamps.get_mut(index as usize).context("a timestamp is outside its set")? = Some(stamp);
        Ok(())
    }

    /// The reading writes nanoseconds, or zeros if the GPU's clock changed speed meanwhile.
    pub fn resolve(
        &self,
        context: &ID3D11DeviceContext,
        which: std::ops::Range<usize>,
        buffer: Buffer,
        offset: usize,
    ) -> Result<Reading> {
        let mut written = lock(&self.0);
        let clock = written.clock.take().context("timestamps are resolved without being written")?;
        // SAFETY: `write` began it.
        unsafe { context.End(&clock) };
        let stamps = written.stamps.get_mut(which).and_then(|stamps| stamps.iter_mut().map(Option::take).collect());
        let stamps: Vec<_> = stamps.context("a timestamp is resolved without being written")?;
        Ok(Box::new(move |context| {
            let Some(clock) = answer::<D3D11_QUERY_DATA_TIMESTAMP_DISJOINT>(context, &clock)? else { return Ok(false) };
            let mut bytes = Vec::new();
            for stamp in &stamps {
                let Some(ticks) = answer::<u64>(context, stamp)? else { return Ok(false) };
                let time = (u128::from(ticks) * 1_000_000_000).checked_div(clock.Frequency.into());
                bytes.extend((time.filter(|_| !clock.Disjoint.as_bool()).unwrap_or(0) as u64).to_le_bytes());
            }
            buffer.results(offset..offset + bytes.len(), |place| place.copy_from_slice(&bytes)).map(|()| true)
        }))
    }
}
