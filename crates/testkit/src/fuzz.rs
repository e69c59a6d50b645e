//! Seeded mutation of real samples, for the parsers that Perch has of its own.

use std::hash::{DefaultHasher, Hash, Hasher};

/// What tends to break a parser.
const SPLINTERS: [&[u8]; 20] = [
    b"\n",
    b"\r",
    b"\0",
    b" ",
    b"\x1b[",
    b"\x1b]0;",
    b"\xff",
    b"\xe6\x97",
    b"\xef\xbb\xbf",
    "日❯│─\u{301}".as_bytes(),
    b"\"",
    b"\\",
    b"{",
    b"]",
    b":",
    b"null",
    b"-1",
    b"99999999999999999999",
    b"---\n",
    b"%end ",
];

/// Reads each file in a folder, in the order of their names.
pub fn samples(folder: &str) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().filter(|path| path.is_file()).map(|path| std::fs::read(path).unwrap()).collect()
}

/// Makes `cases` mutants of the samples, always the same ones, and a hundred times as many under `make soak`.
pub fn mutants(samples: Vec<Vec<u8>>, cases: usize) -> impl Iterator<Item = Vec<u8>> {
    let cases = if std::env::var_os("PERCH_SOAK").is_some() { 100 * cases } else { cases };
    (0..cases).map(move |case| {
        let mut state = DefaultHasher::new();
        let mut below = |limit: usize| {
            case.hash(&mut state);
            state.finish() as usize % limit
        };
        let mut bytes = samples[below(samples.len())].clone();
        for _ in 0..=below(6) {
            let start = below(bytes.len() + 1);
            let end = (start + below(24)).min(bytes.len());
            let other = &samples[below(samples.len())];
            let piece = match below(5) {
                0 => Vec::new(),
                1 => bytes[start..end].repeat(1 + below(40)),
                2 => other.iter().skip(below(other.len())).take(below(200)).copied().collect(),
                3 => vec![below(256) as u8],
                _ => SPLINTERS[below(SPLINTERS.len())].to_vec(),
            };
            bytes.splice(start..if below(2) == 0 { start } else { end }, piece);
        }
        bytes
    })
}
