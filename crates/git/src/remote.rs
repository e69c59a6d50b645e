//! Where a branch is pushed to, and the site that takes its pull request.

use perch_protocol::query_value;
use url::Url;

use crate::Repo;
use crate::history::branch_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    pub name: String,
    /// This is the repository's page, without any secret that the remote's address has. A folder has none.
    page: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forge {
    GitHub,
    GitLab,
}

impl Forge {
    /// A site that is not known for GitLab is tried as GitHub, whose program refuses what is not.
    pub fn of(address: &str) -> Self {
        let host = Url::parse(address).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        if host.contains("gitlab") { Self::GitLab } else { Self::GitHub }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::GitHub => "gh",
            Self::GitLab => "glab",
        }
    }
}

impl Remote {
    pub fn forge(&self) -> Forge {
        Forge::of(self.page.as_deref().unwrap_or_default())
    }

    /// Gives the page on which a pull request from `branch` into `base`, a full name, is opened by hand.
    pub fn address_to_open(&self, branch: &str, base: &str) -> Option<String> {
        let page = self.page.as_ref()?;
        let branch = query_value(branch);
        let base = query_value(&branch_name(base));
        Some(match self.forge() {
            Forge::GitLab => format!(
                "{page}/-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={base}"
            ),
            Forge::GitHub if page.contains("://bitbucket.org/") => {
                format!("{page}/pull-requests/new?source={branch}&dest={base}")
            }
            // Gitea and Forgejo have this page too.
            Forge::GitHub => format!("{page}/compare/{base}...{branch}?expand=1"),
        })
    }
}

impl Repo {
    /// Chooses the remote as `git push` would, or else the only one.
    pub fn remote(&self) -> Option<Remote> {
        let branch = self.branch()?;
        let keys =
            [format!("branch.{branch}.pushremote"), "remote.pushdefault".into(), format!("branch.{branch}.remote")];
        let all = self.settings.iter().filter_map(|setting| setting.key.strip_prefix("remote.")?.strip_suffix(".url"));
        let only = match all.collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => None,
        };
        let mut names = keys.iter().filter_map(|key| self.setting(key)).chain(["origin"]).chain(only);
        names.find_map(|name| {
            let address = self.setting(&format!("remote.{name}.url"))?;
            Some(Remote { name: name.to_owned(), page: page_of(address) })
        })
    }
}

fn page_of(address: &str) -> Option<String> {
    let url = match address.split_once(':') {
        Some((_, rest)) if rest.starts_with("//") => Url::parse(address).ok()?,
        // This is the short form, as in `git@example.com:shop.git`.
        Some((host, path)) if !host.contains('/') => Url::parse(&format!("ssh://{host}/{path}")).ok()?,
        _ => return None,
    };
    let site = match url.scheme() {
        "http" | "https" => url.origin().ascii_serialization(),
        _ => format!("https://{}", url.host_str()?),
    };
    Some(format!("{site}/{}", url.path().trim_matches('/').trim_end_matches(".git")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_an_address_leads_to_its_page_without_its_secret() {
        for address in [
            "git@git.example:team/shop.git",
            "ssh://git@git.example:2222/team/shop",
            "https://me:secret@git.example/team/shop.git/",
        ] {
            assert_eq!(page_of(address).as_deref(), Some("https://git.example/team/shop"), "{address}");
        }
        for folder in ["/srv/shop.git", "../a:b", "file:///srv/shop.git"] {
            assert_eq!(page_of(folder), None, "{folder}");
        }
    }

    #[test]
    fn each_site_has_its_own_page_for_a_new_request() {
        let address = |site: &str| {
            let remote = Remote { name: "origin".into(), page: Some(format!("https://{site}/a/b")) };
            remote.address_to_open("fix/#1", "refs/remotes/origin/main").unwrap()
        };
        assert_eq!(address("github.com"), "https://github.com/a/b/compare/main...fix/%231?expand=1");
        assert!(address("gitlab.com").ends_with("source_branch%5D=fix/%231&merge_request%5Btarget_branch%5D=main"));
    }
}
