//! The recipes that need a broker, followed word for word as `docs/recipes.md` has them.

mod cluster;
mod single;

use std::path::Path;
use std::process::Command;

use crate::support::BINARY;

/// Kafka's scripts, and the classes that they run.
const TOOLS: [(&str, &str); 3] = [
    ("kafka-topics.sh", "TopicCommand"),
    ("kafka-leader-election.sh", "LeaderElectionCommand"),
    (
        "kafka-reassign-partitions.sh",
        "reassign.ReassignPartitionsCommand",
    ),
];

/// The nodes that a recipe is followed on.
trait Scene {
    /// The directory in which the commands are typed.
    fn home(&self) -> &Path;
    fn address(&self) -> String;
    /// Does what a line such as `# Stop the broker.` says.
    fn act(&mut self, instruction: &str);

    /// Runs a line with Kafka's scripts at hand, and gives what it prints. Status 1 is an answer.
    fn shell(&self, line: &str) -> String {
        let kafka = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/kafka");
        let mut script = String::new();
        for (name, class) in TOOLS {
            let class = format!("org.apache.kafka.tools.{class}");
            script += &format!("{name}() {{ '{kafka}' {class} \"$@\" || exit 2; }}\n");
        }
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
        let output = Command::new("bash")
            .args(["-c", &(script + line)])
            .current_dir(self.home())
            .env("PATH", path)
            .env("BOOTSTRAP", self.address())
            .output()
            .unwrap();
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{line}: {output:?}"
        );
        let printed = String::from_utf8(output.stdout).unwrap();
        println!("$ {line}\n{printed}");
        printed
    }

    /// Follows the first block under a heading, and gives what its last command printed.
    fn follow(&mut self, heading: &str) -> String {
        let page = include_str!("../../docs/recipes.md");
        let (_, recipe) = page.split_once(&format!("## {heading}\n")).unwrap();
        let mut printed = String::new();
        for line in recipe.split("```").nth(1).unwrap().lines().skip(1) {
            if line.starts_with("# Run ") {
                let commands = commands_meant_by(line, &printed);
                assert!(!commands.is_empty(), "{printed}");
                for command in commands {
                    self.shell(command);
                }
            } else if line.starts_with('#') {
                self.act(line);
            } else {
                printed = self.shell(line);
            }
        }
        printed
    }
}

/// The printed lines that an instruction means: the first for the tool that it names, or else all.
fn commands_meant_by<'a>(instruction: &str, printed: &'a str) -> Vec<&'a str> {
    let mut lines = printed.lines().map(str::trim);
    match TOOLS.iter().find(|(name, _)| instruction.contains(name)) {
        Some((name, _)) => Vec::from_iter(lines.find(|line| line.contains(name))),
        None => lines.filter(|line| line.contains("$BOOTSTRAP")).collect(),
    }
}
