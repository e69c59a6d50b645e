//! Turns a model's Markdown into HTML that can run nothing and load nothing.
//!
//! Raw HTML never reaches the output, so there is none to clean: only the renderer writes tags.

use linkify::{LinkFinder, LinkKind};
use perch_protocol::{query_value, split_line_number};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream, html};
use url::Url;

use crate::{code, escape};

pub fn render(markdown: &str) -> String {
    convert(markdown, Rewriter { highlights: true, ..Rewriter::default() })
}

/// Leaves code plain, since highlighting is too slow to repeat for every token of a reply.
pub(crate) fn render_draft(markdown: &str) -> String {
    convert(markdown, Rewriter::default())
}

pub(crate) fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

fn convert(markdown: &str, mut rewriter: Rewriter) -> String {
    let events = TextMergeStream::new(parser(markdown)).filter_map(|event| rewriter.rewrite(event));
    let mut output = String::new();
    html::push_html(&mut output, events);
    output
}

/// Stands between the parser and the writer of HTML, and replaces what would not be safe.
#[derive(Default)]
struct Rewriter {
    highlights: bool,
    /// For each link that has begun, this says whether it was given a tag.
    open_links: Vec<bool>,
    open_code: Option<CodeBlock>,
}

struct CodeBlock {
    language: String,
    text: String,
}

impl Rewriter {
    fn rewrite<'a>(&mut self, event: Event<'a>) -> Option<Event<'a>> {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                self.open_code = Some(CodeBlock { language: self.language_of(&kind), text: String::new() });
                None
            }
            Event::Text(text) if self.open_code.is_some() => {
                self.open_code.as_mut()?.text += &text;
                None
            }
            Event::End(TagEnd::CodeBlock) => {
                let block = self.open_code.take()?;
                Some(Event::Html(code::block(&block.text, &block.language).into()))
            }
            Event::Text(text) if self.open_links.is_empty() && text.contains("://") => {
                Some(Event::InlineHtml(with_links(&text).into()))
            }
            Event::Code(code) if self.open_links.is_empty() && is_path_in_prose(&code) => {
                Some(Event::InlineHtml(format!("{}<code>{}</code></a>", file_anchor(&code), escape(&code)).into()))
            }
            Event::Html(raw) | Event::InlineHtml(raw) => Some(Event::Text(raw)),
            Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
            // An image becomes a link, since loading it would tell its host what the model put in the address.
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let is_file = link_type != LinkType::Email && is_path(&dest_url);
                let anchor = if is_file { Some(file_anchor(&dest_url)) } else { anchor(link_type, &dest_url) };
                self.open_links.push(anchor.is_some());
                Some(Event::InlineHtml(anchor?.into()))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.open_links.pop()?.then(|| Event::InlineHtml("</a>".into()))
            }
            // Alignment would be a style attribute, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => Some(Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))),
            other => Some(other),
        }
    }

    fn language_of(&self, kind: &CodeBlockKind) -> String {
        match kind {
            CodeBlockKind::Fenced(info) if self.highlights => {
                info.split([' ', ',']).next().unwrap_or_default().to_lowercase()
            }
            _ => String::new(),
        }
    }
}

/// Escapes a text, and makes a link of each web address in it.
fn with_links(text: &str) -> String {
    let mut finder = LinkFinder::new();
    let part = |span: linkify::Span| match span.kind().and_then(|_| anchor(LinkType::Autolink, span.as_str())) {
        Some(anchor) => format!("{anchor}{}</a>", escape(span.as_str())),
        None => escape(span.as_str()).to_string(),
    };
    finder.kinds(&[LinkKind::Url]).spans(text).map(part).collect()
}

/// Gives the opening tag of a link, or `None` if its address could run something or lead into Perch.
fn anchor(link_type: LinkType, destination: &str) -> Option<String> {
    let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
    let url = Url::parse(&format!("{scheme}{destination}")).ok()?;
    if !matches!(url.scheme(), "http" | "https" | "mailto") {
        return None;
    }
    Some(format!(r#"<a href="{}" target="_blank" rel="noopener noreferrer">"#, escape(url.as_str())))
}

/// This leads nowhere until the app, which knows whose folder is meant, makes a link of it.
fn file_anchor(path: &str) -> String {
    format!(r#"<a data-file="{}">"#, query_value(path))
}

/// Whether it is the path of a file with an extension, perhaps with a line's number.
fn is_path(text: &str) -> bool {
    let (path, _) = split_line_number(text);
    let is_plain = |ch: char| ch.is_alphanumeric() || "/._-~@+[]".contains(ch);
    let is_extension = |end: &str| end.starts_with(char::is_alphabetic) && end.chars().all(char::is_alphanumeric);
    !path.starts_with("//") && path.chars().all(is_plain) && extension(path).is_some_and(is_extension)
}

/// Code such as `items.length` looks like a file's name, so a bare name counts only with a usual extension.
fn is_path_in_prose(code: &str) -> bool {
    const USUAL: &str = "c cpp cs css go gif h html java jpeg jpg js json jsx kt lua md mjs php png py rb rs scss sh \
        sql svelte svg swift toml ts tsx txt vue webp xml yaml yml";
    let (path, _) = split_line_number(code);
    is_path(code) && (path.contains('/') || USUAL.split_whitespace().any(|usual| extension(path) == Some(usual)))
}

fn extension(path: &str) -> Option<&str> {
    let (stem, extension) = path.rsplit_once('.')?;
    (!stem.is_empty()).then_some(extension)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_bare_address_is_a_link_but_not_in_code_or_in_another_link() {
        let link = r#"<a href="https://a.example/x_y_z" target="_blank" rel="noopener noreferrer">"#;
        assert_eq!(render("See https://a.example/x_y_z."), format!("<p>See {link}https://a.example/x_y_z</a>.</p>\n"));
        assert_eq!(render("[https://b.example](https://a.example/x_y_z)").matches("<a ").count(), 1);
        assert!(!render("`https://a.example` javascript://a.example/<b>").contains("<a "));
    }

    #[test]
    fn markup_stays_text_and_images_become_links() {
        assert_eq!(render("**a** <img src=x onerror=y>"), "<p><strong>a</strong> &lt;img src=x onerror=y&gt;</p>\n");
        assert_eq!(render("[a](JavaScript:alert(1)) [b](/api)"), "<p>a b</p>\n");
        assert_eq!(
            render("![alt](https://a.example/x.png)"),
            "<p><a href=\"https://a.example/x.png\" target=\"_blank\" rel=\"noopener noreferrer\">alt</a></p>\n"
        );
    }

    #[test]
    fn a_path_is_marked_and_other_code_is_not() {
        let marked = r#"<a data-file="src/cart.js%3A12"><code>src/cart.js:12</code></a>"#;
        assert_eq!(render("`src/cart.js:12`"), format!("<p>{marked}</p>\n"));
        assert_eq!(render("[it](/a/b.md)"), "<p><a data-file=\"/a/b.md\">it</a></p>\n");
        assert!(!render("`items.length` `1.005` `a/b` `cat a.js` `.js` [a](//a.example/b.js)").contains("<a "));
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
                    || ["input disabled= type= checked=", "a data-file="].contains(&shape)
                    || shape == "a href= target= rel=" && (tag.starts_with("a href=\"http") || tag.starts_with("a href=\"mailto:"));
                prop_assert!(allowed, "<{tag}> in {output}");
            }
        }
    }
}
