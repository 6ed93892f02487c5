//! The source keeps the shape that `docs/architecture.md` shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A path from the crate's root, such as `["log", "scan", "Batch"]`.
type Name = Vec<String>;

/// One file of `src`, without its comments and its tests.
struct Module {
    file: String,
    code: String,
}

/// Every file but the crate's roots, by its module's name.
fn modules() -> BTreeMap<Name, Module> {
    fn add(dir: &Path, root: &Path, modules: &mut BTreeMap<Name, Module>) {
        for entry in fs::read_dir(dir).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                add(&path, root, modules);
                continue;
            }
            let file = path.strip_prefix(root).unwrap().to_str().unwrap();
            let Some(stem) = file.strip_suffix(".rs") else {
                continue;
            };
            let name: Name = stem
                .trim_end_matches("/mod")
                .split('/')
                .map(String::from)
                .collect();
            let is_test = name.iter().any(|part| part == "tests");
            if is_test || ["lib", "main", "fuzzing"].contains(&name[0].as_str()) {
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            let text = text.split("\nmod tests {").next().unwrap();
            let lines = text.lines().filter(|line| !line.trim().starts_with("//"));
            let module = Module {
                file: format!("src/{file}"),
                code: lines.collect::<Vec<_>>().join("\n"),
            };
            modules.insert(name, module);
        }
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    add(&root, &root, &mut modules);
    modules
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The paths that `a::{b, c::{d, e}}` at the start of `text` stands for, and the text after it.
fn expand<'a>(text: &'a str, start: &[String], paths: &mut Vec<Name>) -> &'a str {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        while !rest.trim_start().starts_with('}') {
            rest = expand(rest, start, paths);
            // This also passes over `as Other`.
            rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',');
        }
        return &rest.trim_start()[1..];
    }
    let (word, rest) = text.split_at(text.find(|it| !is_in_name(it)).unwrap_or(text.len()));
    let mut path = start.to_vec();
    match word {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" | "" => {}
        _ => path.push(word.into()),
    }
    match rest.strip_prefix("::") {
        Some(rest) if !word.is_empty() => expand(rest, &path, paths),
        _ => {
            paths.push(path);
            rest
        }
    }
}

/// What a module names in other files. Each comes with whether it only passes it on with `pub use`.
fn mentions(name: &Name, modules: &BTreeMap<Name, Module>) -> Vec<(Name, bool)> {
    let code = &modules[name].code;
    let mut found = Vec::new();
    for (at, _) in code.match_indices("::") {
        let before = code[..at].trim_end_matches(is_in_name);
        let word = &code[before.len()..at];
        let is_child = modules.contains_key(&[&name[..], &[word.into()]].concat());
        if before.ends_with("::") || !(is_child || word == "crate" || word == "super") {
            continue;
        }
        let line = before.rsplit('\n').next().unwrap().trim();
        let is_passed_on = line.starts_with("pub") && line.ends_with("use");
        let mut paths = Vec::new();
        expand(&code[before.len()..], name, &mut paths);
        found.extend(paths.into_iter().map(|path| (path, is_passed_on)));
    }
    found
}

/// The module whose file defines what a path names.
fn home(path: &[String], modules: &BTreeMap<Name, Module>) -> Option<Name> {
    let len = (1..=path.len()).rfind(|len| modules.contains_key(&path[..*len]))?;
    let module = path[..len].to_vec();
    let Some(item) = path.get(len) else {
        return Some(module);
    };
    // The module may itself have taken the item from another file.
    for (source, _) in mentions(&module, modules) {
        if source.last() == Some(item) && source != path[..=len] && source.starts_with(&module) {
            return home(&source, modules);
        }
    }
    Some(module)
}

/// For each module, the others that it uses.
fn imports(modules: &BTreeMap<Name, Module>) -> BTreeMap<Name, BTreeSet<Name>> {
    let mut homes = BTreeMap::new();
    let mut imports = BTreeMap::new();
    for name in modules.keys() {
        let mut used = BTreeSet::new();
        for (path, is_passed_on) in mentions(name, modules) {
            let home = homes
                .entry(path)
                .or_insert_with_key(|path| home(path, modules));
            if !is_passed_on {
                used.extend(home.clone());
            }
        }
        used.remove(name);
        imports.insert(name.clone(), used);
    }
    imports
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/architecture.md");
    let page = fs::read_to_string(page).unwrap();
    let lines = page.lines().skip_while(|line| !line.starts_with('|'));
    let mut order = Vec::new();
    for row in lines.take_while(|line| line.starts_with('|')) {
        order.extend(row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2));
    }
    let modules = modules();
    let mut offences = BTreeSet::new();
    for (name, module) in &modules {
        let place = order.iter().position(|listed| *listed == name[0]);
        let place = place.unwrap_or_else(|| panic!("{} is not in the table", name[0]));
        for (path, _) in mentions(name, &modules) {
            if path
                .first()
                .is_some_and(|used| !order[..=place].contains(&used.as_str()))
            {
                offences.insert(format!("{} imports from {}", module.file, path[0]));
            }
        }
    }
    assert!(offences.is_empty(), "{offences:#?}");
}

/// The shortest way from a module back to itself.
fn circle(start: &Name, imports: &BTreeMap<Name, BTreeSet<Name>>) -> Option<Vec<Name>> {
    let mut seen = BTreeSet::new();
    let mut ways = std::collections::VecDeque::from([vec![start.clone()]]);
    while let Some(way) = ways.pop_front() {
        for next in &imports[way.last().unwrap()] {
            if next == start {
                return Some(way);
            }
            if seen.insert(next) {
                ways.push_back([&way[..], std::slice::from_ref(next)].concat());
            }
        }
    }
    None
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let modules = modules();
    let imports = imports(&modules);
    let scan: Name = vec!["log".into(), "scan".into()];
    assert!(imports[&scan].contains(&vec!["format".into(), "batch".into()]));
    let mut circles = BTreeSet::new();
    for name in modules.keys() {
        if let Some(mut way) = circle(name, &imports) {
            let first = (0..way.len()).min_by_key(|at| &way[*at]).unwrap();
            way.rotate_left(first);
            let files: Vec<_> = way.iter().map(|name| modules[name].file.as_str()).collect();
            circles.insert(files.join(" -> "));
        }
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

const READS_A_FILE: &[&str] = &["Store", "Reading", ".store.", "LogFile", "std::fs"];
const READS_A_CLOCK: &[&str] = &["::now()"];
const PRINTS: &[&str] = &["println!", "print!", "stdout()", "stderr()"];
const KNOWS_KAFKA: &[&str] = &[
    "crate::format",
    "crate::rules",
    "crate::log",
    "crate::problem",
];

/// The "Never" column of the table, as far as the words in a file can show it. Clippy keeps
/// `std::fs` inside `store` and `disk`.
const NEVER: &[(&[&str], &[&str])] = &[
    (
        &["error", "pipeline", "memory", "vector", "store"],
        KNOWS_KAFKA,
    ),
    (
        &[
            "wire",
            "codec",
            "format",
            "internal_topics",
            "rules",
            "problem",
        ],
        READS_A_FILE,
    ),
    (
        &["format", "rules", "problem", "verdict", "cluster"],
        READS_A_CLOCK,
    ),
    (&["verdict"], READS_A_FILE),
    (
        &["store"],
        &[
            ".write(true)",
            "fs::write",
            "fs::remove",
            "fs::rename",
            "fs::create",
        ],
    ),
    (&["decode"], &["crate::log", "format::batch"]),
    (&["facts"], &["Consequence"]),
    (&["lines", "render", "cli"], &["json!"]),
    (&["disk"], &["Problem", "crate::verdict", "crate::facts"]),
    (
        &["render"],
        &[
            "Store", "Reading", ".store.", "std::fs", ".survey(", ".scan(", ".extent(",
        ],
    ),
];

/// Whether the code has these words, and not only as part of a longer name.
fn has(code: &str, words: &str) -> bool {
    code.match_indices(words).any(|(at, _)| {
        let joins_before = words.starts_with(is_in_name) && code[..at].ends_with(is_in_name);
        let rest = &code[at + words.len()..];
        let joins_after = words.starts_with(char::is_uppercase) && rest.starts_with(is_in_name);
        // Inside a message it is only a word.
        let line = code[..at].rsplit('\n').next().unwrap();
        !joins_before && !joins_after && line.matches('"').count().is_multiple_of(2)
    })
}

#[test]
fn no_module_does_what_the_table_says_it_never_does() {
    let mut offences = Vec::new();
    for (name, module) in modules() {
        let mut forbidden = Vec::<&str>::new();
        for (modules, words) in NEVER {
            if modules.contains(&name[0].as_str()) {
                forbidden.extend(*words);
            }
        }
        // `hosts` answers another kdump on stdout, and `memory` reports that none is left.
        if !["cli", "hosts", "memory"].contains(&name[0].as_str()) {
            forbidden.extend(PRINTS);
        }
        for words in forbidden {
            if has(&module.code, words) {
                offences.push(format!("{} has {words}", module.file));
            }
        }
    }
    assert!(offences.is_empty(), "{offences:#?}");
}
