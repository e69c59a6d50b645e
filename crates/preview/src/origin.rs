//! Where a browser finds the second listener.

use perch_config::{PublicUrl, ServerSettings};
use perch_protocol::{Problem, ProblemCode};
use url::Url;

pub struct PreviewOrigin {
    public_url: Option<PublicUrl>,
    preview_url: Option<PublicUrl>,
    port: Option<u16>,
    preview_port: Option<u16>,
}

impl PreviewOrigin {
    pub(crate) fn new(settings: &ServerSettings) -> Self {
        let port_of = |address: &String| address.rsplit(':').next()?.parse().ok();
        Self {
            public_url: settings.public_url.clone(),
            preview_url: settings.preview_url.clone(),
            port: port_of(&settings.listen),
            preview_port: settings.preview_listen.as_ref().and_then(port_of),
        }
    }

    pub(crate) fn own_ports(&self) -> [Option<u16>; 2] {
        [self.port, self.preview_port]
    }

    /// A browser that has reached Perch's own port reaches the other in the same way. Any other comes through a tunnel.
    pub(crate) fn for_page_at(&self, origin: &str) -> Result<String, Problem> {
        let Some(preview_port) = self.preview_port else {
            let taken =
                "Perch could not listen for previews when it started. Set another `preview_listen` under [server].";
            return Err(ProblemCode::Unavailable.because(taken));
        };
        let page = Url::parse(origin).ok().filter(|page| page.scheme() == "http");
        let direct = page.filter(|page| page.port_or_known_default() == self.port);
        match (direct.as_ref().and_then(Url::host_str), &self.preview_url) {
            (Some(name), _) => Ok(format!("http://{name}:{preview_port}")),
            (None, Some(preview_url)) if preview_url.to_string() != origin => Ok(preview_url.to_string()),
            (None, _) => Err(ProblemCode::Conflict.because(
                "A preview needs a second address in your tunnel, so that the app cannot act as Perch. Lead one to \
                 port 7374, and set it as `preview_url` under [server]. docs/tunnel.md shows how.",
            )),
        }
    }

    /// Gives the sources from which a page that was asked for under this `Host` may load a frame.
    pub fn frame_sources(&self, host: &str) -> String {
        let direct = self.for_page_at(&format!("http://{host}")).ok();
        let mut sources: Vec<String> =
            direct.into_iter().chain(self.preview_url.as_ref().map(ToString::to_string)).collect();
        sources.dedup();
        if sources.is_empty() { "'none'".to_owned() } else { sources.join(" ") }
    }

    /// A tunnel that leads Perch's own name to the second listener would let an app read Perch's key.
    pub(crate) fn is_perchs_own(&self, host: &str) -> bool {
        self.public_url.as_ref().is_some_and(|public| public.authority().eq_ignore_ascii_case(host))
    }
}
