//! Marks the web addresses on a screen, also those that the terminal has wrapped.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use perch_protocol::{ScreenView, Span};
use unicode_width::UnicodeWidthStr;

/// Gives each span that is part of an address that whole address.
pub fn mark_links(screen: &mut ScreenView) {
    let columns = screen.columns;
    let goes_on = |row: &Vec<Span>, _: &_| row.iter().map(|span| span.text.width()).sum::<usize>() == columns;
    for rows in screen.rows.chunk_by_mut(goes_on) {
        let text: String = rows.iter().flatten().map(|span| span.text.as_str()).collect();
        let mut finder = LinkFinder::new();
        let found = finder.kinds(&[LinkKind::Url]).links(&text);
        let is_web = |address: &str| address.starts_with("https://") || address.starts_with("http://");
        let links: Vec<Range<usize>> =
            found.filter(|link| is_web(link.as_str())).map(|link| link.start()..link.end()).collect();
        if links.is_empty() {
            continue;
        }
        let mut start = 0;
        for row in rows {
            *row = row.iter().flat_map(|span| split(span, &mut start, &links, &text)).collect();
        }
    }
}

/// Cuts a span where an address begins or ends. `start` is its place in `text`, and is moved past it.
fn split(span: &Span, start: &mut usize, links: &[Range<usize>], text: &str) -> Vec<Span> {
    let end = *start + span.text.len();
    let mut parts = Vec::new();
    while *start < end {
        let next = links.get(links.partition_point(|link| link.end <= *start));
        let link = next.filter(|link| link.start <= *start);
        let stop = link.map(|link| link.end).or(next.map(|link| link.start)).unwrap_or(end).min(end);
        let link = link.map(|link| text[link.clone()].to_owned());
        parts.push(Span { text: text[*start..stop].to_owned(), link, ..span.clone() });
        *start = stop;
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Screen;

    #[test]
    fn a_wrapped_and_coloured_address_is_one_link_and_other_schemes_are_none() {
        let capture = "Go to https://a.dev:\n\x1b[1m81\x1b[0m/x?y=1, then\nfile:///etc/passwd";
        let mut screen = ScreenView { columns: 20, ..Screen::parse(capture).view(None) };
        mark_links(&mut screen);
        let linked: Vec<_> =
            screen.rows.iter().flatten().filter_map(|span| Some((&*span.text, span.link.as_deref()?))).collect();
        let address = "https://a.dev:81/x?y=1";
        assert_eq!(linked, [("https://a.dev:", address), ("81", address), ("/x?y=1", address)]);
    }
}
