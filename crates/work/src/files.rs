//! Reads the files in the folder of a pane or a chat, on any host.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use perch_api::FilesApi;
use perch_config::{Config, Configs};
use perch_git::Repo;
use perch_host::{Host, Run};
use perch_permit::Hidden;
use perch_protocol::{Against, FileContent, FileView, Problem, ProblemCode, Workplace, clip, limits};
use perch_tasks::isolated;

use crate::repositories::Location;
use crate::{Repositories, Turns};

const DEADLINE: Duration = Duration::from_secs(60);
const CHUNK_BYTES: u64 = 8 << 20;

/// Prints the kind and the size of `$1`, and then where each argument really leads, with a NUL after each.
const RESOLVE: &str = r#"
if [ -d "$1" ]; then printf 'folder\0%s\0' 0
elif [ -f "$1" ] && [ -r "$1" ]; then printf 'file\0%s\0' "$(wc -c <"$1")"
else printf 'none\0%s\0' 0; fi
for path; do real=$(realpath -- "$path" 2>/dev/null && echo .); printf '%s\0' "${real%?.}"; done"#;
/// Prints the names in the folder `$1`, with a slash after each folder and a NUL after each name.
const LIST: &str = r#"
cd -- "$1" || exit
for name in .[!.]* ..?* *; do
  if [ -d "$name" ]; then printf '%s/\0' "$name"; elif [ -f "$name" ]; then printf '%s\0' "$name"; fi
done"#;
/// Prints `$3` bytes of the file `$1`, from the one numbered `$2` on. It has been judged by its real path, so it must
/// not have become a link since.
const READ: &str = r#"[ "$(realpath -- "$1")" = "$1" ] && [ -f "$1" ] && tail -c "+$2" "$1" | head -c "$3""#;

#[derive(Clone)]
pub struct Files {
    pub repositories: Repositories,
    pub turns: Turns,
    pub configs: Configs,
}

pub struct Download {
    /// Only a picture has one.
    pub media_type: Option<&'static str>,
    pub bytes: u64,
    pub chunks: BoxStream<'static, Result<Vec<u8>, Problem>>,
}

/// A path that may be shown.
struct Found {
    host: Arc<dyn Host>,
    path: String,
    /// Nothing above this folder is shown.
    top: String,
    is_folder: bool,
    bytes: u64,
    hidden: Hidden,
}

impl Files {
    pub async fn download(&self, of: &Workplace, path: &str) -> Result<Download, Problem> {
        let found = Arc::new(self.find(of, path).await?.ok_or_else(|| missing(path))?);
        if found.is_folder || found.bytes > limits::DOWNLOAD_BYTES {
            return Err(ProblemCode::TooLarge.because("Only a file of up to 512 MiB can be downloaded."));
        }
        let bytes = found.bytes;
        let first = found.read(0, bytes.min(CHUNK_BYTES)).await?;
        let later =
            stream::iter((1..bytes.div_ceil(CHUNK_BYTES)).map(|index| index * CHUNK_BYTES)).then(move |start| {
                let found = found.clone();
                async move { found.read(start, CHUNK_BYTES.min(bytes - start)).await }
            });
        let media_type = perch_pictures::media_type(&first);
        Ok(Download { media_type, bytes, chunks: stream::iter([Ok(first)]).chain(later).boxed() })
    }

    /// Gives a changed picture as it was before. `path` starts from the top of the repository.
    pub async fn earlier_picture(&self, of: &Workplace, against: Against, path: &str) -> Result<Download, Problem> {
        let repo = self.turns.with_last_turn(of, self.repositories.site(of).await?.repo);
        // It need not be there now, but it must not be hidden.
        self.find(of, &format!("{}/{path}", repo.root())).await?;
        let picture = repo.earlier_bytes(against, path).await?.filter(|bytes| perch_pictures::is_picture(bytes));
        let picture = picture.ok_or_else(|| ProblemCode::NotFound.because("There was no such picture."))?;
        Ok(Download {
            media_type: perch_pictures::media_type(&picture),
            bytes: picture.len() as u64,
            chunks: stream::iter([Ok(picture)]).boxed(),
        })
    }

    /// Gives `None` if there is no such file or folder, and fails if the path may not be shown.
    async fn find(&self, of: &Workplace, path: &str) -> Result<Option<Found>, Problem> {
        limits::check_path(path)?;
        let Location { host, cwd, .. } = self.repositories.locate(of).await?;
        if cwd.is_empty() {
            return Ok(None);
        }
        let top = Repo::find(host.clone(), &cwd).await.map_or_else(|_| cwd.clone(), |repo| repo.root().to_owned());
        let machine = host.machine();
        let config = self.configs.current();
        let named = whole(&*host, &cwd, path);
        let from_both = |place: String| [&cwd, &top].map(|folder| whole(&*host, folder, &place));
        let places: Vec<String> = Hidden::places_in(&config).into_iter().flat_map(from_both).collect();

        let arguments = [&named, &top, &machine.home].into_iter().chain(&places);
        let printed = host.run(Run::script(RESOLVE, arguments, DEADLINE)).await?.text();
        let fields: Vec<&str> = printed.split('\0').collect();
        let [kind, bytes, real, top, home, real_places @ ..] = &fields[..] else { return Ok(None) };
        let places = places.iter().map(String::as_str).chain(real_places.iter().copied());
        let hidden =
            Hidden::new(&config, top, home, places.filter(|place| !place.is_empty()).map(PathBuf::from).collect());

        let is_folder = *kind == "folder";
        if hidden.covers(Path::new(&named), is_folder) || hidden.covers(Path::new(real), is_folder) {
            return Err(is_hidden(path));
        }
        if *kind == "none" || real.is_empty() || top.is_empty() {
            return Ok(None);
        }
        if !Path::new(real).starts_with(top) {
            let refusal = format!("{} lies outside {}, so it is not shown.", clip(path, 200), machine.shorten(top));
            return Err(ProblemCode::Forbidden.because(refusal));
        }
        let bytes = bytes.trim().parse().unwrap_or_default();
        Ok(Some(Found { host, path: (*real).to_owned(), top: (*top).to_owned(), is_folder, bytes, hidden }))
    }
}

impl Found {
    async fn read(&self, start: u64, length: u64) -> Result<Vec<u8>, Problem> {
        if length == 0 {
            return Ok(Vec::new());
        }
        let arguments = [self.path.clone(), (start + 1).to_string(), length.to_string()];
        let output = self.host.run(Run::script(READ, arguments, DEADLINE)).await?;
        if output.stdout.len() as u64 != length {
            return Err(ProblemCode::Conflict.because("The file has changed while it was read. Try again."));
        }
        Ok(output.stdout)
    }

    async fn listing(&self) -> Result<FileContent, Problem> {
        let printed = self.host.run(Run::script(LIST, [&self.path], DEADLINE)).await?;
        if !printed.succeeded() {
            return Err(ProblemCode::Conflict.because("This folder cannot be entered, or is too large to list."));
        }
        let printed = printed.text();
        let is_shown = |name: &&str| !self.hidden.covers(&Path::new(&self.path).join(name), name.ends_with('/'));
        let mut names: Vec<String> = printed.split_terminator('\0').filter(is_shown).map(str::to_owned).collect();
        names.sort_by_cached_key(|name| (!name.ends_with('/'), name.to_lowercase()));
        let left_out = names.len().saturating_sub(limits::FOLDER_ENTRIES);
        names.truncate(limits::FOLDER_ENTRIES);
        Ok(FileContent::Folder { names, left_out })
    }

    async fn content(&self) -> Result<FileContent, Problem> {
        let length = self.bytes.min(limits::READ_BYTES as u64);
        let start = self.read(0, length).await?;
        let is_cut = length < self.bytes;
        let path = self.path.clone();
        isolated(move || content_of(&start, &path, is_cut)).await
    }
}

#[async_trait]
impl FilesApi for Files {
    async fn read(&self, of: &Workplace, path: &str) -> Result<FileView, Problem> {
        let found = self.find(of, path).await?.ok_or_else(|| missing(path))?;
        let content = if found.is_folder { found.listing().await? } else { found.content().await? };
        let machine = found.host.machine();
        let parent = Path::new(&found.path).parent().filter(|parent| parent.starts_with(&found.top));
        Ok(FileView {
            path: machine.shorten(&found.path),
            parent: parent.map(|parent| machine.shorten(&parent.to_string_lossy())),
            bytes: found.bytes,
            content,
        })
    }
}

/// Judges a file by the name that git has for it, which starts from the top of the worktree.
pub(crate) fn is_hidden_in(repo: &Repo, config: &Config, path: &str) -> bool {
    let host = &**repo.host();
    let places = Hidden::places_in(config).into_iter().map(|place| whole(host, repo.root(), &place).into());
    Hidden::new(config, repo.root(), &host.machine().home, places.collect())
        .covers(&Path::new(repo.root()).join(path), false)
}

pub(crate) fn is_hidden(path: &str) -> Problem {
    ProblemCode::Forbidden
        .because(format!("{} is hidden, since it may hold keys or Perch's own data.", clip(path, 200)))
}

fn whole(host: &dyn Host, folder: &str, path: &str) -> String {
    match path == "~" || path.starts_with("~/") {
        true => host.machine().expand(path),
        false => Path::new(folder).join(path).display().to_string(),
    }
}

fn content_of(bytes: &[u8], path: &str, is_cut: bool) -> FileContent {
    if perch_pictures::is_picture(bytes) {
        return FileContent::Picture;
    }
    let text = match perch_text::decode(bytes, None) {
        Ok(decoded) => decoded.text.to_string(),
        Err(_) => perch_text::escaped(bytes),
    };
    if text.contains('\0') {
        return FileContent::Binary;
    }
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_markdown = matches!(extension.as_str(), "md" | "markdown");
    let html = if is_markdown { perch_render::markdown::render(&text) } else { perch_render::file::code(&text, path) };
    FileContent::Text { html, is_markdown, is_cut }
}

fn missing(path: &str) -> Problem {
    ProblemCode::NotFound.because(format!("There is no file {} here, or it cannot be read.", clip(path, 200)))
}
