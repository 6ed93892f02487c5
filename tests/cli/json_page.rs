//! `docs/json.md` is made of the types in `src/lines`, and has all that the commands print.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::support::{contents, run};

const INTRO: &str = "# JSON

`--json` prints one object a line, each with a `type`. Later releases may add types and fields, and take none away, so
ignore what you do not know. This page is made from the types of those lines, in `src/lines`.

- A **time** is in epoch milliseconds, and -1 is Kafka's \"none\".
- **Bytes** are exact: a string if they are UTF-8, and else `{\"base64\":\"...\"}`. So are the keys and values of all records.
- The wording of what is \"for people\" may change.
";

/// The files of `src/lines`, in the order of the page.
const FAMILIES: [&str; 7] = [
    "finding",
    "records",
    "verifying",
    "changing",
    "stats",
    "consumers",
    "cluster",
];

/// A struct or an enum that serde writes.
#[derive(Default)]
struct Type {
    name: String,
    /// Below `src`.
    file: String,
    comment: String,
    /// The `type` of its line, if it is one.
    tag: Option<String>,
    is_enum: bool,
    /// An enum's variants are its fields, and have no Rust type.
    fields: Vec<Field>,
}

#[derive(Default)]
struct Field {
    name: String,
    comment: String,
    rust_type: String,
    is_flattened: bool,
}

fn snake_case(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !words.is_empty() {
            words.push('_');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}

fn first_word(text: &str) -> &str {
    let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.next().unwrap()
}

/// The types in one file. rustfmt has put each comment, attribute and field on lines of its own.
fn types_in(file: &str, source: &str) -> Vec<Type> {
    let mut types = Vec::new();
    let mut open: Option<Type> = None;
    let mut comments = Vec::new();
    let mut attributes = String::new();
    for line in source.lines() {
        if let Some(comment) = line.trim_start().strip_prefix("/// ") {
            comments.push(comment.replace("`None`", "Null"));
            continue;
        }
        if line.trim_start().starts_with("#[") {
            attributes += line;
            continue;
        }
        let comment = std::mem::take(&mut comments).join(" ");
        let attributes = std::mem::take(&mut attributes);
        let renamed = attributes.split("rename = \"").nth(1).map(first_word);
        let declared = ["pub struct ", "pub enum "].map(|start| line.strip_prefix(start));
        if let Some(rest) = declared[0].or(declared[1])
            && attributes.contains("Serialize")
            && line.ends_with('{')
        {
            open = Some(Type {
                name: first_word(rest).into(),
                file: file.into(),
                comment,
                tag: renamed.map(String::from),
                is_enum: declared[1].is_some(),
                fields: Vec::new(),
            });
        } else if line == "}" {
            types.extend(open.take());
        } else if let (Some(open), Some(member)) = (&mut open, line.strip_prefix("    ")) {
            if let Some((name, rust_type)) = member.split_once(": ").filter(|_| !open.is_enum) {
                open.fields.push(Field {
                    name: renamed.unwrap_or(name.trim_start_matches("pub ")).into(),
                    comment,
                    rust_type: rust_type.trim_end_matches(',').into(),
                    is_flattened: attributes.contains("flatten"),
                });
            } else if member.starts_with(char::is_uppercase) {
                open.fields.push(Field {
                    name: snake_case(first_word(member)),
                    ..Field::default()
                });
            }
        }
    }
    types
}

/// A Rust type without its reference and its lifetime.
fn bare(rust_type: &str) -> &str {
    let owned = rust_type.trim_start_matches("&'a ");
    let owned = owned.trim_start_matches("&'static ");
    owned.strip_suffix("<'a>").unwrap_or(owned)
}

fn inside<'a>(rust_type: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    bare(rust_type).strip_prefix(opening)?.strip_suffix(closing)
}

fn item_of_list(rust_type: &str) -> Option<&str> {
    let brackets = [("Vec<", ">"), ("BTreeSet<", ">"), ("[", "]")];
    let mut brackets = brackets.into_iter();
    brackets.find_map(|(opening, closing)| inside(rust_type, opening, closing))
}

/// What JSON has for the types that are no struct or enum of ours.
fn simple_kind(rust_type: &str) -> Option<&'static str> {
    Some(match rust_type {
        "bool" => "boolean",
        "str" | "String" | "Uuid" => "string",
        "PathText" => "path",
        "Bytes" => "bytes",
        "Timestamp" => "time",
        "Settings" => "object",
        "i16" | "i32" | "i64" | "u32" | "u64" | "usize" | "f64" | "Offset" | "Position"
        | "NodeId" | "ProducerId" | "LeaderEpoch" | "SchemaId" | "Odds" => "number",
        _ => return None,
    })
}

fn ticked(names: &[String]) -> String {
    format!("`{}`", names.join("`, `"))
}

/// The words of a text that stand between backticks.
fn quoted(text: &str) -> Vec<String> {
    let words = text.split('`').skip(1).step_by(2);
    words.map(String::from).collect()
}

/// Every type of the source, and the text of the files in `src/lines`.
struct Source {
    types: Vec<Type>,
    families: BTreeMap<String, String>,
}

impl Source {
    fn read() -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut types = Vec::new();
        let mut families = BTreeMap::new();
        for (path, bytes) in contents(&src) {
            let file = path.strip_prefix(&src).unwrap().to_str().unwrap();
            let text = String::from_utf8(bytes).unwrap();
            types.extend(types_in(file, &text));
            if let Some(family) = inside(file, "lines/", ".rs") {
                families.insert(family.into(), text);
            }
        }
        Self { types, families }
    }

    /// The type that a field of `user` has. Where several have one name, `module::Name` tells which.
    fn find(&self, rust_type: &str, user: &Type) -> &Type {
        let path = bare(inside(rust_type, "Option<", ">").unwrap_or(rust_type));
        let (module, name) = path.rsplit_once("::").unwrap_or(("", path));
        let mut named: Vec<_> = self.types.iter().collect();
        named.retain(|it| it.name == name && it.tag.is_none() && it.file.contains(module));
        let is_near = |it: &&Type| it.file == user.file || it.file == "lines/common.rs";
        if module.is_empty() && named.iter().any(is_near) {
            named.retain(is_near);
        }
        assert_eq!(named.len(), 1, "{rust_type} in {}", user.file);
        named[0]
    }

    /// The names that a field adds to its line. A flattened enum or map has them in its comment.
    fn names(&self, field: &Field, user: &Type) -> Vec<String> {
        if !field.is_flattened {
            return vec![field.name.clone()];
        }
        if !field.comment.is_empty() {
            return quoted(&field.comment);
        }
        let part = self.find(&field.rust_type, user);
        if part.name == "InFileOrDir" {
            return quoted("`topic` `partition` `file` `dir`");
        }
        let fields = part.fields.iter();
        fields.flat_map(|field| self.names(field, part)).collect()
    }

    fn is_flattened_once(&self, part: &Type) -> bool {
        let lines = self.types.iter().filter(|it| it.file.starts_with("lines/"));
        let mut fields = Vec::from_iter(lines.flat_map(|it| &it.fields));
        fields.retain(|it| it.is_flattened && it.rust_type.contains(&part.name));
        fields.len() == 1
    }
}

/// The page, and the parts that its tables have linked to so far.
struct Page<'a> {
    source: &'a Source,
    text: String,
    parts: Vec<&'a Type>,
}

impl<'a> Page<'a> {
    /// A link with these words to a part, which the page then has to show.
    fn link(&mut self, words: &str, part: &'a Type) -> String {
        if !self.parts.iter().any(|known| std::ptr::eq(*known, part)) {
            self.parts.push(part);
        }
        format!("[{words}](#{})", snake_case(&part.name).replace('_', "-"))
    }

    fn kind(&mut self, rust_type: &str, user: &Type) -> String {
        if let Some(inner) = inside(rust_type, "Option<", ">") {
            return self.kind(inner, user) + " or null";
        }
        if let Some(item) = item_of_list(rust_type) {
            return format!("list: {}", self.kind(item, user));
        }
        if let Some(kind) = simple_kind(bare(rust_type)) {
            return kind.into();
        }
        let named = self.source.find(rust_type, user);
        if !named.is_enum {
            return self.link("object", named);
        }
        ticked(&Vec::from_iter(
            named.fields.iter().map(|it| it.name.clone()),
        ))
    }

    fn rows(&mut self, of: &'a Type) {
        for field in &of.fields {
            let Field { name, comment, .. } = field;
            let row = if !field.is_flattened {
                assert!(!comment.is_empty(), "{}::{name} has no comment", of.name);
                format!("`{name}` | {} | {comment}", self.kind(&field.rust_type, of))
            } else if !comment.is_empty() {
                format!("Others | | {comment}")
            } else {
                let part = self.source.find(&field.rust_type, of);
                if self.source.is_flattened_once(part) {
                    self.rows(part);
                    continue;
                }
                let names = ticked(&self.source.names(field, of));
                format!("{names} | | {}", self.link(&part.comment, part))
            };
            writeln!(self.text, "| {row} |").unwrap();
        }
    }

    fn section(&mut self, title: &str, of: &'a Type) {
        writeln!(self.text, "\n### {title}\n\n{}", of.comment).unwrap();
        if !of.is_enum {
            self.text += "\n| Field | Kind | Meaning |\n|---|---|---|\n";
            self.rows(of);
        }
    }

    fn of(source: &'a Source) -> String {
        let mut page = Self {
            source,
            text: INTRO.into(),
            parts: Vec::new(),
        };
        for family in FAMILIES {
            page.text += "\n## ";
            for line in source.families[family].lines() {
                if let Some(comment) = line.strip_prefix("//!") {
                    writeln!(page.text, "{}", comment.trim_start()).unwrap();
                }
            }
            let file = format!("lines/{family}.rs");
            for line in source.types.iter().filter(|it| it.file == file) {
                if let Some(tag) = &line.tag {
                    page.section(&format!("`{tag}`"), line);
                }
            }
        }
        page.text += "\n## Parts of lines\n";
        let mut shown = 0;
        while let Some(part) = page.parts.get(shown).copied() {
            let title = snake_case(&part.name).replace('_', " ");
            page.section(&(title[..1].to_uppercase() + &title[1..]), part);
            shown += 1;
        }
        page.text
    }
}

#[test]
fn the_json_page_is_made_of_the_types_of_the_lines() {
    let source = Source::read();
    let mut all = Vec::from_iter(FAMILIES.into_iter().chain(["common", "mod"]));
    all.sort();
    assert_eq!(Vec::from_iter(source.families.keys()), all);

    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/json.md");
    let wanted = Page::of(&source);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&page, &wanted).unwrap();
    }
    assert!(
        fs::read_to_string(page).unwrap() == wanted,
        "run: UPDATE=1 cargo test json"
    );
}

/// Each `type` with the names of its fields. Several lines can have one type.
fn described(source: &Source) -> Vec<(String, BTreeSet<String>)> {
    let mut lines = Vec::new();
    for line in source
        .types
        .iter()
        .filter(|it| it.file.starts_with("lines/"))
    {
        if let Some(tag) = &line.tag {
            let names = line.fields.iter().flat_map(|it| source.names(it, line));
            lines.push((tag.clone(), names.collect()));
        }
    }
    for row in source.families["records"].lines() {
        if row.starts_with("//! | `") {
            let words = quoted(&format!("{row} `topic` `partition` `file`"));
            lines.push((words[0].clone(), words[1..].iter().cloned().collect()));
        }
    }
    lines
}

#[test]
fn the_json_page_has_every_type_and_field_that_is_printed() {
    let described = described(&Source::read());
    let commands = [
        "dump fixtures/kraft/payments-0 fixtures/kraft/__cluster_metadata-0 --print-data-log",
        "dump fixtures/kraft/payments-0/00000000000000000576.snapshot fixtures/kraft/payments-0/00000000000000000576.txnindex",
        "index fixtures/kraft/payments-0",
        "timeindex fixtures/kraft/payments-0",
        "cat fixtures/kraft/payments-0 --isolation none",
        "lookup fixtures/kraft/payments-0 --offset 5",
        "verify fixtures/kraft",
        "diff fixtures/kraft/payments-0 fixtures/kraft/payments-0",
        "stats fixtures/kraft --segments --deep",
        "groups fixtures/kraft",
        "transactions fixtures/kraft --aborted",
        "metadata fixtures/kraft",
        "explain",
        "ls fixtures/kraft/orders-0",
        "grep refund fixtures/kraft/orders-0",
        "grep -c refund fixtures/kraft/orders-0",
        "verify fixtures/trio",
        "metadata fixtures/trio",
        "rebuild-index fixtures/kraft/payments-0",
        "repair fixtures/undo-v2/before",
        "repair fixtures/kraft --free 9000000G",
        "erase fixtures/kraft/accounts-0 --grep 7",
        "metadata fixtures/kraft --history",
        "salvage fixtures/kraft/payments-0 --dry-run",
        "explain --exceptions",
    ];
    for command in commands {
        let words = command.split(' ').chain(["--json"]);
        let run = run(&Vec::from_iter(words.map(AsRef::as_ref)), &[]);
        assert!(run.status < 2, "{command}: {}", run.stderr);
        for text in run.text().lines() {
            let mut line: serde_json::Map<_, _> = serde_json::from_str(text).unwrap();
            let tag = line.remove("type").unwrap();
            let fits = |(its_tag, names): &(String, BTreeSet<String>)| {
                tag == **its_tag && line.keys().all(|name| names.contains(name))
            };
            assert!(described.iter().any(fits), "{command}: {text}");
        }
    }
}
