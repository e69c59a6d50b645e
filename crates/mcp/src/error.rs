use perch_protocol::plural;

#[derive(Clone, Debug, thiserror::Error)]
pub enum McpError {
    #[error("The variable {0} is not set for Perch.")]
    NoVariable(String),
    #[error("Its header {0} is not valid.")]
    BadHeader(String),
    #[error("Cannot start `{0}`: {1}.")]
    CannotStart(String, String),
    #[error("It did not answer within {}.", plural(*.0 as usize, "second"))]
    Timeout(u64),
    #[error("It has ended.{0}")]
    Ended(String),
    #[error("It said: {0}")]
    Refused(String),
    #[error("It cannot be reached: {0}")]
    Unreachable(String),
    #[error("It wants you to sign in. Run `/signin {0}` in a chat of the web app.")]
    WantsSignIn(String),
    #[error("The sign-in has failed: {0}")]
    SignInFailed(String),
    #[error("This sign-in is over, or was never begun. Run `/signin` again.")]
    NoSuchSignIn,
}
