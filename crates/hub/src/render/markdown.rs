//! Turns a model's Markdown into HTML that can run nothing and load nothing.
//!
//! Raw HTML never reaches the output, so there is none to clean: only the renderer writes tags.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, html};
use url::Url;

use super::code;

pub(crate) fn render(markdown: &str) -> String {
    convert(markdown, true)
}

/// Without highlighting, which is too slow to repeat for every token.
pub(crate) fn render_draft(markdown: &str) -> String {
    convert(markdown, false)
}

fn convert(markdown: &str, highlight: bool) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut open_links, mut open_code) = (Vec::new(), None::<(String, String)>);
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Start(Tag::CodeBlock(kind)) => {
            let language = match &kind {
                CodeBlockKind::Fenced(info) if highlight => info.split([' ', ',']).next().unwrap_or_default(),
                _ => "",
            };
            open_code = Some((language.to_lowercase(), String::new()));
            None
        }
        Event::Text(text) if open_code.is_some() => {
            open_code.as_mut()?.1 += &text;
            None
        }
        Event::End(TagEnd::CodeBlock) => {
            open_code.take().map(|(language, text)| Event::Html(code::block(&text, &language).into()))
        }
        Event::Html(raw) | Event::InlineHtml(raw) => Some(Event::Text(raw)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        // Loading an image would tell its host what the model chose to put in the address.
        Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
            let address =
                if link_type == LinkType::Email { format!("mailto:{dest_url}") } else { dest_url.into_string() };
            let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
            open_links.push(url.is_some());
            url.map(|url| Event::InlineHtml(anchor(&url).into()))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => open_links.pop()?.then(|| Event::InlineHtml("</a>".into())),
        // Alignment would be a style attribute, which the content security policy forbids.
        Event::Start(Tag::Table(columns)) => Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))),
        other => Some(other),
    });
    let mut output = String::new();
    html::push_html(&mut output, events);
    output
}

fn anchor(url: &Url) -> String {
    let href = url.as_str().replace('&', "&amp;").replace('"', "%22").replace('<', "%3C").replace('>', "%3E");
    format!(r#"<a href="{href}" target="_blank" rel="noopener noreferrer">"#)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn markup_stays_text_and_images_become_links() {
        assert_eq!(render("**a** <img src=x onerror=y>"), "<p><strong>a</strong> &lt;img src=x onerror=y&gt;</p>\n");
        assert_eq!(render("[a](JavaScript:alert(1)) [b](/api)"), "<p>a b</p>\n");
        assert_eq!(
            render("![alt](https://a.example/x.png)"),
            "<p><a href=\"https://a.example/x.png\" target=\"_blank\" rel=\"noopener noreferrer\">alt</a></p>\n"
        );
    }

    const PIECES: &[&str] = &[
        "<script>",
        "<img src=x>",
        "<",
        ">",
        "\"",
        "![",
        "[",
        "](",
        ")",
        "javascript:x",
        "https://a.example/",
        "mailto:",
        "data:x",
        " onload=x ",
        "\n",
        "\n\n",
        "```",
        "`",
        "|a|\n|:-:|\n",
        "<!--",
        "- [x] ",
        "&lt;",
        "*",
        "# ",
        "a@b.example",
    ];

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn only_known_tags_and_attributes_come_out(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..20)) {
            let output = render(&pieces.concat());
            for tag in output.split('<').skip(1).map(|rest| rest.split('>').next().unwrap()) {
                let shape: String = tag.split('"').step_by(2).collect();
                let shape = shape.trim_matches(['/', ' ']);
                let plain = "p a em strong code pre blockquote ul ol li hr br h1 h2 h3 table thead tbody tr th td div span button svg use";
                let allowed = plain.split(' ').any(|name| name == shape)
                    || ["div class=", "span class=", "pre class= tabindex=", "svg class= aria-hidden=", "button type= class= data-copy aria-label="].contains(&shape)
                    || tag == "use href=\"#i-copy\""
                    || ["input disabled= type= checked="].contains(&shape)
                    || shape == "a href= target= rel=" && (tag.starts_with("a href=\"http") || tag.starts_with("a href=\"mailto:"));
                prop_assert!(allowed, "<{tag}> in {output}");
            }
        }
    }
}
