//! The time and chance that a run is handed with each event.

use pipeshed_connect::Clock;
use pipeshed_flow::Tick;
use uuid::Uuid;

/// Two generators, as the 64 bits of one are too few for ids that must never repeat.
pub struct Dice([fastrand::Rng; 2]);

impl Dice {
    pub fn new(seed: Option<u64>) -> Dice {
        let random = || [(); 2].map(|()| Uuid::new_v4().as_u64_pair()).map(|(high, low)| high ^ low);
        Dice(seed.map_or_else(random, |seed| [seed, !seed]).map(fastrand::Rng::with_seed))
    }

    pub fn tick(&mut self, clock: &Clock) -> Tick {
        let [high, low] = self.0.each_mut().map(|random| u128::from(random.u64(..)));
        Tick { now: clock.now(), entropy: high << 64 | low }
    }
}
