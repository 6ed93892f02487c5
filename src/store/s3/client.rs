//! An S3 client from the `AWS_*` variables, and its failures in words that hold no secret.

use std::io::{self, ErrorKind};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};

use super::listing::{self, Doubt};

const DEFAULT_ATTEMPTS: usize = 8;
const SECRETS: [&str; 4] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_TOKEN",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
];

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["true", "1"].contains(&value.to_ascii_lowercase().as_str()))
}

/// Why a request failed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: ErrorKind,
    words: String,
}

impl Failure {
    /// Any secret from the environment is taken out of the words.
    pub fn new(kind: ErrorKind, words: impl Into<String>) -> Self {
        let mut words = words.into();
        for secret in SECRETS.into_iter().filter_map(variable) {
            words = words.replace(&secret, "(secret)");
        }
        Self { kind, words }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind, failure.words)
    }
}

/// A server's answer may repeat the request with its token, so only its status and its code are
/// passed on.
impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let mut root: &dyn std::error::Error = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        match root.downcast_ref::<Doubt>() {
            Some(Doubt::Error(code)) => return answered("200", code),
            Some(doubt) => return Self::new(ErrorKind::Other, doubt.to_string()),
            None => {}
        }
        // The client keeps the type that has the status to itself.
        let text = error.to_string();
        if let Some((_, rest)) = text.split_once("status code: ") {
            let status: String = rest.chars().take_while(char::is_ascii_digit).collect();
            return answered(&status, &listing::error_code(rest));
        }
        if text.contains("redirect without LOCATION") {
            return answered("301", "");
        }
        let cause = root.to_string();
        let cause = cause.split(['<', '\n']).next().unwrap_or_default();
        Self::new(
            ErrorKind::Other,
            format!("the request to S3 failed: {cause}"),
        )
    }
}

/// What an answer means, and what to do. S3 has one status for many causes, so the code goes first.
fn answered(status: &str, code: &str) -> Failure {
    use ErrorKind::{InvalidData, NotFound, Other, PermissionDenied};
    let (kind, advice) = match (code, status) {
        ("NoSuchBucket", _) => (Other, "There is no such bucket"),
        // The other objects can still be read, so this is not a bucket that keeps failing.
        ("InvalidObjectState", _) => (
            InvalidData,
            "The object is in an archive storage class, such as Glacier. Restore it with \
             `aws s3api restore-object`, and try again when that is done",
        ),
        ("RequestTimeTooSkewed" | "RequestExpired", _) => (
            Other,
            "This machine's clock differs too much from the server's. Set the clock",
        ),
        ("ExpiredToken" | "TokenRefreshRequired", _) => (
            Other,
            "The session token has expired. Log in again, and set the new keys and \
             AWS_SESSION_TOKEN",
        ),
        ("InvalidToken" | "InvalidTokenId", _) => (
            Other,
            "AWS_SESSION_TOKEN does not belong to these keys. Set it again, or unset it",
        ),
        ("InvalidAccessKeyId", _) => (
            PermissionDenied,
            "The server does not know AWS_ACCESS_KEY_ID. Check it and AWS_ENDPOINT_URL. \
             Temporary keys also need AWS_SESSION_TOKEN",
        ),
        ("SignatureDoesNotMatch", _) => (
            PermissionDenied,
            "AWS_SECRET_ACCESS_KEY does not belong to AWS_ACCESS_KEY_ID. Set both again",
        ),
        ("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException", _) | (_, "301") => {
            (
                Other,
                "The bucket is in another region. Set AWS_REGION to it",
            )
        }
        ("KMS", _) => (
            InvalidData,
            "The KMS key that encrypts the object cannot be used. Check that it is enabled",
        ),
        (_, "404") => (NotFound, "There is no such object"),
        ("AccessDenied", _) | (_, "401" | "403") => (
            PermissionDenied,
            "Check the keys, and that they may list the bucket and get its objects",
        ),
        (_, "412") => (Other, "The object was replaced while it was being read"),
        (_, "200" | "408" | "429" | "500" | "502" | "503" | "504") => (
            Other,
            "It gave the same answer to each retry. Try later, or raise AWS_MAX_ATTEMPTS",
        ),
        _ => (Other, "Check AWS_REGION and AWS_ENDPOINT_URL"),
    };
    let answer = format!("{status} {code}");
    Failure::new(kind, format!("S3 answered {}. {advice}", answer.trim_end()))
}

fn refused(words: impl Into<String>) -> Failure {
    Failure::new(ErrorKind::InvalidInput, words)
}

/// A client for one bucket. It sends no request yet.
pub fn connect(bucket: &str) -> Result<AmazonS3, Failure> {
    // This fails only if it has been done before.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds with a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = AmazonS3Builder::new()
        .with_client_options(client_options()?)
        .with_http_connector(listing::Connector);
    let builder = with_variables(builder)?;
    check_keys(&builder)?;
    let builder = builder.with_bucket_name(bucket).with_retry(retries()?);
    Ok(builder.build()?)
}

fn client_options() -> Result<ClientOptions, Failure> {
    // A slow line may take any time over a block, as long as bytes keep coming.
    let mut options = ClientOptions::new()
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(30));
    if let Some(file) = variable("AWS_CA_BUNDLE") {
        let pem = std::fs::read(&file)
            .map_err(|cause| refused(format!("AWS_CA_BUNDLE: {file}: {cause}")))?;
        for certificate in Certificate::from_pem_bundle(&pem)? {
            options = options.with_root_certificate(certificate);
        }
    }
    // Plain HTTP is used only where the endpoint itself says `http://`.
    Ok(options.with_allow_http(true))
}

/// Sets what the `AWS_*` variables say. A value that the client would panic on is refused.
fn with_variables(mut builder: AmazonS3Builder) -> Result<AmazonS3Builder, Failure> {
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if !name.starts_with("AWS_") {
            continue;
        }
        let Ok(key) = name.to_ascii_lowercase().parse::<Key>() else {
            continue;
        };
        let Some(value) = variable(&name) else {
            continue;
        };
        if matches!(key, Key::Endpoint | Key::S3Endpoint) && !is_plain_url(&value) {
            return Err(refused(format!(
                "{name} must be a URL such as https://host:9000, with no password in it."
            )));
        }
        if value.contains(|letter: char| letter.is_control() || !letter.is_ascii()) {
            return Err(refused(format!(
                "{name} holds a character that cannot be sent. Set it again."
            )));
        }
        builder = builder.with_config(key, value);
    }
    if let Some(endpoint) = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
        builder = builder.with_metadata_endpoint(endpoint.trim_end_matches('/'));
    }
    Ok(builder)
}

fn is_plain_url(text: &str) -> bool {
    let Ok(url) = reqwest::Url::parse(text) else {
        return false;
    };
    ["http", "https"].contains(&url.scheme())
        && url.username().is_empty()
        && url.password().is_none()
        && !text.contains(' ')
}

/// Fails where the client would ask for the machine's role, and the user does not want that.
fn check_keys(builder: &AmazonS3Builder) -> Result<(), Failure> {
    let has = |key: Key| builder.get_config_value(&key).is_some();
    let needs_no_instance = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn))
        || has(Key::ContainerCredentialsRelativeUri)
        || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile))
        || is_on("AWS_SKIP_SIGNATURE");
    if needs_no_instance {
        return Ok(());
    }
    let reason = if is_on("AWS_EC2_METADATA_DISABLED") {
        "AWS_EC2_METADATA_DISABLED forbids asking this machine's role"
    } else if variable("AWS_PROFILE").is_some() {
        // The machine's role may be another account's than the profile's, so it is no substitute.
        "AWS_PROFILE is not read"
    } else {
        return Ok(());
    };
    Err(refused(format!(
        "There are no S3 keys, and {reason}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    )))
}

fn retries() -> Result<RetryConfig, Failure> {
    let attempts = match variable("AWS_MAX_ATTEMPTS") {
        None => DEFAULT_ATTEMPTS,
        Some(text) => text
            .parse()
            .map_err(|_| refused("AWS_MAX_ATTEMPTS must be a number."))?,
    };
    Ok(RetryConfig {
        backoff: BackoffConfig {
            max_backoff: Duration::from_secs(5),
            ..BackoffConfig::default()
        },
        max_retries: attempts.saturating_sub(1),
        retry_timeout: Duration::from_secs(120),
    })
}
