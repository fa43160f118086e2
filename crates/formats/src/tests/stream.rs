use std::cell::Cell;

use crate::{Error, Stream, Work};

#[test]
fn results_come_in_order_and_the_source_is_not_read_far_ahead() {
    let (produced, mut seen) = (Cell::new(0), Vec::new());
    let source =
        (0..2000_usize).inspect(|_| produced.update(|count| count + 1)).map(|number| Ok(Work::ready(16 << 20, number)));
    let drained = Stream::new(source).then(|number| Ok(number * 2)).drain(|doubled| {
        assert!(produced.get() <= seen.len() + 5);
        seen.push(doubled);
        Ok(())
    });
    assert!(drained.is_ok() && seen.into_iter().eq((0..4000).step_by(2)));
}

#[test]
fn the_earliest_error_wins_whichever_thread_is_first() {
    let work = |number| if number == 7 { Err(Error::setting("source")) } else { Ok(Work::ready(1, number)) };
    let stream = Stream::new((0..100).map(work))
        .then(|number| if number >= 5 { Err(Error::setting(format!("{number}"))) } else { Ok(()) });
    assert_eq!(stream.drain(Ok).unwrap_err().message, "5");
}
