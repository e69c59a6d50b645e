//! Tells speech from what is none, in a clip and in what an engine makes of it.

use crate::error::VoiceError;

/// This is a hundredth of the loudest that a sample can be.
const QUIETEST_SPEECH: u16 = 328;

pub(crate) fn is_silent(clip: &[u8]) -> Result<bool, VoiceError> {
    for sample in hound::WavReader::new(clip)?.into_samples::<i16>() {
        if sample?.unsigned_abs() >= QUIETEST_SPEECH {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Engines name other sounds in brackets, as in `[BLANK_AUDIO]` or a line of `(wind blowing)`.
pub(crate) fn spoken_words(heard: &str) -> String {
    let is_aside = |line: &&str| line.starts_with(['(', '*']) && line.ends_with([')', '*']);
    let lines: Vec<&str> = heard.lines().map(str::trim).filter(|line| !is_aside(line)).collect();
    let text = lines.join(" ");
    let mut parts = text.split('[');
    let first = parts.next().unwrap_or_default();
    let outside = parts.map(|part| part.split_once(']').map_or(part, |(_, after)| after));
    let words = std::iter::once(first).chain(outside).flat_map(str::split_whitespace);
    perch_protocol::printable(&words.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wav(samples: &[i16]) -> Vec<u8> {
        let spec = hound::WavSpec {
            channels: 1,
            sample_rate: 16_000,
            bits_per_sample: 16,
            sample_format: hound::SampleFormat::Int,
        };
        let mut bytes = std::io::Cursor::new(Vec::new());
        let mut writer = hound::WavWriter::new(&mut bytes, spec).unwrap();
        samples.iter().for_each(|sample| writer.write_sample(*sample).unwrap());
        writer.finalize().unwrap();
        bytes.into_inner()
    }

    #[test]
    fn a_hum_is_silence_and_what_is_no_wav_is_refused() {
        assert_eq!(
            [&[][..], &[90, -200], &[0, i16::MIN]].map(|samples| is_silent(&wav(samples)).unwrap()),
            [true, true, false]
        );
        assert!(is_silent(b"\x1aE\xdf\xa3 webm").is_err());
    }

    #[test]
    fn other_sounds_are_left_out() {
        assert_eq!(spoken_words(" [BLANK_AUDIO]\n"), "");
        assert_eq!(
            spoken_words("(wind blowing)\n Run [cough] the tests\n (all of them), please."),
            "Run the tests (all of them), please."
        );
    }
}
