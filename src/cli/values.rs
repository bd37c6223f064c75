//! Option values, in the spellings that people use.

use std::time::Duration;

use bytesize::ByteSize;

use crate::analysis::when::parse_duration;

pub fn length(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?).filter(|length| !length.is_zero()).ok_or_else(|| "it must be more than zero".into())
}

fn number(text: &str, example: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| format!("write it as {example}"))
}

fn size(text: &str, example: &str) -> Result<f64, String> {
    if text.trim().parse::<f64>().is_ok() {
        return Err(format!("give a unit, as in {example}"));
    }
    text.trim().parse::<ByteSize>().map(|size| size.0 as f64).map_err(|_| format!("write it as {example}"))
}

/// The runtime takes whole mebibytes.
pub fn buffer(text: &str) -> Result<u32, String> {
    let mebibytes = (size(text, "16MB")? / f64::from(1 << 20)).ceil();
    if (1.0..=4096.0).contains(&mebibytes) { Ok(mebibytes as u32) } else { Err("it must be from 1MB to 4GB".into()) }
}

pub fn rate(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let (amount, per) = text.split_once('/').unwrap_or((text.strip_suffix("ps").unwrap_or(text), "s"));
    let unit = amount.trim().trim_start_matches(|letter: char| !letter.is_alphabetic());
    // As networks are measured: Mb, Mbit, mbps.
    let has_small_b = unit.ends_with('b') && (unit.starts_with(char::is_uppercase) || text.ends_with("bps"));
    if has_small_b || unit.to_lowercase().contains("bit") {
        return Err(format!("{unit} could mean bits; give bytes, with a capital B, as in 50MB/s"));
    }
    let per = per.trim();
    if per.parse::<f64>().is_ok() {
        return Err("the time after the slash has no unit; write it as 50MB/s or 500MB/10s".into());
    }
    let has_number = per.starts_with(|letter: char| !letter.is_alphabetic());
    let per = parse_duration(&format!("{}{per}", if has_number { "" } else { "1" }));
    match per.map_err(|_| "write it as 50MB/s")? {
        Duration::ZERO => Err("the time after the slash must be more than zero".into()),
        _ if text.ends_with('/') => Err("write it as 50MB/s".into()),
        per => Ok(size(amount, "50MB/s")? / per.as_secs_f64()),
    }
}

/// In percent; `None` for no budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget(pub Option<f64>);

fn percent(text: &str, example: &str) -> Result<f64, String> {
    match text.trim().strip_suffix('%') {
        Some(percent) => number(percent, example),
        None => match number(text, example)? {
            share if share > 0.0 && share < 1.0 => {
                Err(format!("that could be {share}% or {}%; add the percent sign", share * 100.0))
            }
            percent => Ok(percent),
        },
    }
}

pub fn budget(text: &str) -> Result<Budget, String> {
    if ["off", "none"].contains(&&*text.trim().to_lowercase()) {
        return Ok(Budget(None));
    }
    let percent = Some(percent(text, "1% or off")?).filter(|percent| (0.1..=100.0).contains(percent));
    percent.map(|percent| Budget(Some(percent))).ok_or_else(|| "it must be from 0.1% to 100%, or off".into())
}

pub fn increase(text: &str) -> Result<f64, String> {
    Some(percent(text, "10%")?).filter(|&percent| percent >= 0.0).ok_or_else(|| "it must be 0% or more".into())
}

pub fn file_size(text: &str) -> Result<u64, String> {
    Some(size(text, "1GB")? as u64).filter(|&bytes| bytes >= 10_000).ok_or_else(|| "it must be 10kB or more".into())
}

#[cfg(feature = "gui")]
pub fn speed(text: &str) -> Result<f64, String> {
    let speed = number(text.trim().trim_end_matches(['x', 'X', '×']), "2 or 0.5x")?;
    if (0.1..=16.0).contains(&speed) { Ok(speed) } else { Err("it must be from 0.1 to 16".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_agree_and_ambiguity_is_named() {
        for text in
            ["50MB/s", "50 mb / s", "50MB", "0.05GB/sec", "3GB/min", "50MB/1s", "500MB / 10 s", "25MB/0.5s", "50MBps"]
        {
            assert_eq!(rate(text), Ok(50e6), "{text}");
        }
        assert_eq!([buffer("16MB"), buffer("16 MiB")], [Ok(16), Ok(16)]);
        assert_eq!(
            [budget("1%"), budget(" 1 % "), budget("1")],
            [Ok(Budget(Some(1.0))); 3].map(|budget: Result<_, ()>| budget.map_err(|()| String::new()))
        );
        assert_eq!(budget("OFF"), Ok(Budget(None)));
        assert!(budget("0.05").unwrap_err().contains("0.05% or 5%"));
        for (text, cause) in [("50MB/0", "unit"), ("50MB/0s", "zero"), ("50MB/", "50MB/s"), ("50MB/-1s", "50MB/s")] {
            assert!(rate(text).unwrap_err().contains(cause), "{text}");
        }
        for text in ["50Mb/s", "50 Mbit/s", "50mbps", "50Mbps", "1Gib/s"] {
            assert!(rate(text).unwrap_err().contains("bits"), "{text}");
        }
        assert!(rate("50").unwrap_err().contains("unit"));
        assert!(length("0").is_err() && buffer("0MB").is_err() && budget("nan%").is_err());
    }
}
