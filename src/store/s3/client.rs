//! An S3 client from the `AWS_*` variables, and its failures in words that hold no secret.

use std::io::{self, ErrorKind};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};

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
    /// Whether an answer was begun and not finished.
    pub is_unanswered: bool,
    words: String,
}

impl Failure {
    pub fn new(kind: ErrorKind, words: impl Into<String>) -> Self {
        let secrets = SECRETS.into_iter().filter_map(variable);
        Self {
            kind,
            is_unanswered: false,
            words: secrets.fold(words.into(), |words, secret| {
                words.replace(&secret, "(secret)")
            }),
        }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind, failure.words)
    }
}

/// A server's answer may repeat the request with its token, so only its status and code are passed on.
impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let text = error.to_string();
        let word_after = |start: &str| {
            let rest = text.split_once(start)?.1;
            Some(
                rest.chars()
                    .take_while(char::is_ascii_alphanumeric)
                    .take(40)
                    .collect::<String>(),
            )
        };
        let Some(status) = word_after("status code: ") else {
            let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                error.source()
            })
            .last();
            let cause = root.map(ToString::to_string).unwrap_or_default();
            let cause = cause.split(['<', '\n']).next().unwrap_or_default();
            let failure = Self::new(
                ErrorKind::Other,
                format!("the request to S3 failed: {cause}"),
            );
            return Self {
                is_unanswered: text.contains("response body"),
                ..failure
            };
        };
        let code = word_after("<Code>").unwrap_or_default();
        let (kind, advice) = match status.as_str() {
            "404" if code == "NoSuchBucket" => (ErrorKind::Other, "there is no such bucket"),
            "404" => (ErrorKind::NotFound, "there is no such object"),
            "401" | "403" => (
                ErrorKind::PermissionDenied,
                "check the keys, and that they may list the bucket and get its objects",
            ),
            "412" => (
                ErrorKind::Other,
                "the object was replaced while it was being read",
            ),
            "408" | "429" | "500" | "502" | "503" | "504" => (
                ErrorKind::Other,
                "it still did so after retries; AWS_MAX_ATTEMPTS allows more",
            ),
            _ => (ErrorKind::Other, "check AWS_REGION and AWS_ENDPOINT_URL"),
        };
        Self::new(
            kind,
            format!(
                "S3 answered {}; {advice}",
                format!("{status} {code}").trim_end()
            ),
        )
    }
}

pub fn connect(bucket: &str) -> Result<AmazonS3, Failure> {
    let refused = |words: String| Failure::new(ErrorKind::InvalidInput, words);
    // This fails only if it has been done before.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in seconds with a C compiler alone"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A slow line may take any time over a block, as long as bytes keep coming.
    let mut options = ClientOptions::new()
        .with_timeout_disabled()
        .with_read_timeout(Duration::from_secs(30));
    if let Some(file) = variable("AWS_CA_BUNDLE") {
        let pem = std::fs::read(&file)
            .map_err(|cause| refused(format!("AWS_CA_BUNDLE: {file}: {cause}")))?;
        options = Certificate::from_pem_bundle(&pem)?
            .into_iter()
            .fold(options, ClientOptions::with_root_certificate);
    }
    // Plain HTTP is used only where the endpoint itself says `http://`.
    let mut builder = AmazonS3Builder::new().with_client_options(options.with_allow_http(true));
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let key = name
            .starts_with("AWS_")
            .then(|| name.to_ascii_lowercase().parse::<Key>().ok())
            .flatten();
        if let Some((key, value)) = key.zip(variable(&name)) {
            let is_endpoint = matches!(key, Key::Endpoint | Key::S3Endpoint);
            let is_url = reqwest::Url::parse(&value).is_ok_and(|url| {
                ["http", "https"].contains(&url.scheme())
                    && url.username().is_empty()
                    && url.password().is_none()
            });
            if is_endpoint && (!is_url || value.contains(' ')) {
                return Err(refused(format!(
                    "{name} must be a URL such as https://host:9000, with no password in it"
                )));
            } else if value.contains(|letter: char| letter.is_control() || !letter.is_ascii()) {
                return Err(refused(format!(
                    "{name} holds a character that cannot be sent; set it again"
                )));
            }
            builder = builder.with_config(key, value);
        }
    }
    if let Some(endpoint) = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
        builder = builder.with_metadata_endpoint(endpoint.trim_end_matches('/'));
    }
    let has = |keys: &[Key]| {
        keys.iter()
            .all(|key| builder.get_config_value(key).is_some())
    };
    let needs_no_instance = has(&[Key::AccessKeyId])
        || has(&[Key::SecretAccessKey])
        || has(&[Key::WebIdentityTokenFile, Key::RoleArn])
        || has(&[Key::ContainerCredentialsRelativeUri])
        || has(&[
            Key::ContainerCredentialsFullUri,
            Key::ContainerAuthorizationTokenFile,
        ])
        || is_on("AWS_SKIP_SIGNATURE");
    // The machine's role may be another account's than the profile's, so it is no substitute.
    let reason = match () {
        () if is_on("AWS_EC2_METADATA_DISABLED") => {
            Some("AWS_EC2_METADATA_DISABLED forbids asking this machine's role")
        }
        () => variable("AWS_PROFILE").map(|_| "AWS_PROFILE is not read"),
    };
    if let Some(reason) = reason.filter(|_| !needs_no_instance) {
        return Err(refused(format!(
            "there are no S3 keys, and {reason}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )));
    }
    let attempts =
        variable("AWS_MAX_ATTEMPTS").map_or(Ok(DEFAULT_ATTEMPTS), |attempts| attempts.parse());
    let attempts = attempts.map_err(|_| refused("AWS_MAX_ATTEMPTS must be a number".into()))?;
    let retry = RetryConfig {
        backoff: BackoffConfig {
            max_backoff: Duration::from_secs(5),
            ..BackoffConfig::default()
        },
        max_retries: attempts.saturating_sub(1),
        retry_timeout: Duration::from_secs(120),
    };
    Ok(builder.with_bucket_name(bucket).with_retry(retry).build()?)
}
