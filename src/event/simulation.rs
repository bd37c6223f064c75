//! For tests: the events of a made-up program whose every object's lifetime is known.

use std::sync::Arc;

use super::*;

pub const WEIGHT: f64 = 102_400.0;
const STEP: Nanos = 10 * MILLISECOND;

/// One place that allocates.
pub struct Allocator {
    pub stack: Vec<String>,
    pub ty: &'static str,
    /// Samples a second, by the time in seconds.
    pub rate: fn(f64) -> f64,
    /// When an object born at this time is let go.
    pub until: fn(f64, &mut fastrand::Rng) -> f64,
}

impl Allocator {
    /// `stack` is method names with spaces between, outermost first.
    pub fn new(stack: &str, ty: &'static str, rate: fn(f64) -> f64, until: fn(f64, &mut fastrand::Rng) -> f64) -> Self {
        Self { stack: stack.split_whitespace().map(String::from).collect(), ty, rate, until }
    }

    pub fn garbage() -> Vec<Self> {
        vec![
            Self::new(
                "System.Thread.Run App.Serve App.Parse System.Text.Decode System.Buffer.Grow",
                "System.String",
                |t| 200.0 + 90.0 * (t / 2.0).sin(),
                |t, _| t,
            ),
            Self::new(
                "System.Thread.Run App.Serve App.Render",
                "System.Char[]",
                |t| 120.0 + 100.0 * t.cos(),
                |t, rng| t + rng.f64(),
            ),
            Self::new(
                "System.Thread.Run App.Sync",
                "App.Row",
                |t| if t % 12.0 < 2.0 { 300.0 } else { 0.0 },
                |t, _| t + 0.2,
            ),
        ]
    }

    pub fn leak() -> Self {
        Self::new("System.Thread.Run App.Serve App.Remember", "System.Byte[]", |_| 4.0, |_, _| f64::INFINITY)
    }
}

pub struct Simulation {
    pub allocators: Vec<Allocator>,
    pub seconds: u64,
    pub full_every: u64,
    /// The live bytes that no sample stands for, by the time.
    pub unsampled: fn(f64) -> f64,
    /// By the time. The collector's part of it never changes.
    pub resident: fn(f64) -> f64,
    pub followed: bool,
    /// Frames are bare addresses until this many seconds in.
    pub named_after: u64,
    pub seed: u64,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            allocators: Allocator::garbage(),
            seconds: 30,
            full_every: 3,
            unsampled: |_| 20e6,
            resident: |_| 80e6,
            followed: true,
            named_after: 0,
            seed: 1,
        }
    }
}

impl Simulation {
    pub fn with(mut self, allocators: impl IntoIterator<Item = Allocator>) -> Self {
        self.allocators.extend(allocators);
        self
    }

    /// With a collection every half second, and the clock after each step.
    pub fn events(&self) -> Vec<Event> {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let survivors = if self.followed { Survivors::On } else { Survivors::Declined };
        let mut out = vec![
            Event::Process(Process {
                pid: Some(7),
                name: Some("App".into()),
                runtime: Some("10.0.0".into()),
                started: None,
            }),
            Event::Mode(Mode::Sampled),
            Event::Status(Status { time: 0, sampling: true, survivors, budget: None }),
        ];
        let mut types = Vec::<&str>::new();
        let mut names = Vec::<&String>::new();
        let mut stacks = vec![None; self.allocators.len()];
        let frame = |id: usize, name: Option<&String>| {
            let method = name.map(|name| Arc::new(Method { name: name.as_str().into(), signature: "void ()".into() }));
            let source = Some(SourceLine { file: "/src/App.cs".into(), line: 10 + id as u32 });
            let symbol =
                method.map_or(Symbol::Address, |method| Symbol::Method { method, module: Some("App".into()), source });
            Event::Frame(FrameId(id as u32), Frame { address: 0x1000 + id as u64, symbol })
        };
        // Each live sample: its id, when it is let go, and how many stages it has come through.
        let mut live = Vec::<(SampleId, f64, u8)>::new();
        let mut count = 0;
        let mut defined = 0;
        // The collector counts every object and not the samples, so the heap is kept apart from them: each step's bytes,
        // with when they are let go.
        let mut heap = Vec::<(f64, f64)>::new();
        let mut heap_rng = fastrand::Rng::with_seed(self.seed);
        for time in (1..=self.seconds * SECOND / STEP).map(|step| step * STEP) {
            let now = seconds(time);
            if time == self.named_after * SECOND {
                out.extend(names.iter().enumerate().map(|(id, &name)| frame(id, Some(name))));
            }
            for (allocator, stack) in self.allocators.iter().zip(&mut stacks) {
                heap.push(((allocator.rate)(now) * seconds(STEP) * WEIGHT, (allocator.until)(now, &mut heap_rng)));
                for _ in 0..((allocator.rate)(now) * seconds(STEP) + rng.f64()) as u32 {
                    let ty = index(&mut types, allocator.ty, |id| {
                        out.push(Event::Type(TypeId(id as u32), allocator.ty.into()))
                    });
                    let stack = *stack.get_or_insert_with(|| {
                        let mut id = |name| {
                            index(&mut names, name, |id| {
                                out.push(frame(id, Some(name).filter(|_| time >= self.named_after * SECOND)))
                            })
                        };
                        let frames = allocator.stack.iter().map(|name| FrameId(id(name) as u32)).collect();
                        out.push(Event::Stack(StackId(defined), Stack { base: None, own: frames, truncated: false }));
                        defined += 1;
                        StackId(defined - 1)
                    });
                    let id = SampleId(count);
                    let time = time - rng.u64(..STEP);
                    out.push(Event::Sample(Sample {
                        id,
                        time,
                        thread: 1,
                        heap: Heap::Small,
                        size: 64,
                        weight: WEIGHT,
                        stack: Some(stack),
                        ty: TypeId(ty as u32),
                    }));
                    live.push((id, (allocator.until)(now, &mut rng), 0));
                    count += 1;
                }
            }
            if time.is_multiple_of(SECOND / 2) {
                heap.retain(|&(bytes, until)| bytes > 0.0 && until > now);
                self.collect(time, heap.iter().map(|&(bytes, _)| bytes).sum(), &mut live, &mut out);
                out.push(Event::Usage(Usage { time, resident: Some((self.resident)(now) as u64), ..Usage::default() }));
            }
            out.push(Event::Clock(time));
        }
        out.push(Event::End(End { time: self.seconds * SECOND, ending: Ending::Stopped }));
        out
    }

    fn collect(&self, time: Nanos, held: f64, live: &mut Vec<(SampleId, f64, u8)>, out: &mut Vec<Event>) {
        let full = time.is_multiple_of(self.full_every * SECOND);
        let mut fates = Fates { time, full, ..Fates::default() };
        let newest = live.iter().filter(|sample| sample.2 == 0).map(|sample| sample.0).collect();
        live.retain_mut(|(id, until, stage)| {
            if (full || *stage == 0) && *until <= seconds(time) {
                fates.died.push(*id);
                return false;
            }
            if *stage == 0 {
                fates.survived.push(*id);
            }
            if full && *stage < 2 {
                fates.tenured.push(*id);
            }
            *stage = if full { 2 } else { (*stage).max(1) };
            true
        });
        out.push(Event::Fates(if self.followed { fates } else { Fates { time, unknown: newest, ..Fates::default() } }));
        let bytes = [0, 0, (held + (self.unsampled)(seconds(time))) as u64, 0, 0];
        let number = (2 * time / SECOND) as u32;
        let generation = if full { 2 } else { 0 };
        let heap = Some(HeapSizes { size: bytes, promoted: bytes });
        out.push(Event::Collection(Collection {
            number,
            generation,
            start: time - MILLISECOND,
            end: time,
            pause: Some(MILLISECOND),
            heap,
            committed: Some(30_000_000),
            ..Collection::default()
        }));
    }
}

fn index<T: PartialEq>(known: &mut Vec<T>, item: T, define: impl FnOnce(usize)) -> usize {
    known.iter().position(|other| *other == item).unwrap_or_else(|| {
        define(known.len());
        known.push(item);
        known.len() - 1
    })
}
