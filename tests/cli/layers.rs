//! The source keeps the shape that `docs/architecture.md` shows.

use std::path::Path;

use crate::support::contents;

#[test]
fn a_module_imports_only_from_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let first_table = page
        .lines()
        .skip_while(|line| !line.starts_with('|'))
        .take_while(|line| line.starts_with('|'));
    let order: Vec<_> = first_table
        .flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2))
        .collect();
    for (file, bytes) in contents(&root.join("src")) {
        let top = file
            .strip_prefix(root.join("src"))
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap();
        let module = top.trim_end_matches(".rs");
        if ["lib", "main", "fuzzing"].contains(&module) {
            continue;
        }
        let place = order
            .iter()
            .position(|name| *name == module)
            .unwrap_or_else(|| panic!("{module} is not in the table"));
        for rest in String::from_utf8(bytes).unwrap().split("crate::").skip(1) {
            let used = rest
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap();
            assert!(
                order[..=place].contains(&used),
                "{} imports from {used}",
                file.display()
            );
        }
    }
}
