//! One plan file, and what is wrong with it.

use std::path::Path;

use crate::config::Complexity;
use crate::files::TextFile;
use crate::markdown::outline;
use crate::tasks::{NewTask, naming};

const TITLE_LIMIT: usize = NewTask::LONGEST_TITLE;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlanFile {
    pub title: String,
    /// Everything after the title, with `\n` line endings.
    pub body: String,
    pub complexity: Option<Complexity>,
    pub base_branch: Option<String>,
    /// Why no task can be made of it.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl PlanFile {
    /// A file that cannot be read is a plan with that error.
    pub fn read(path: &Path) -> Self {
        match TextFile::read(path) {
            Ok(file) => Self::parse(&file.map(|file| file.text).unwrap_or_default()),
            Err(error) => Self { errors: vec![error.message], ..Self::default() },
        }
    }

    pub fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // A line such as `# Plan` may stand above the title.
        let lines = outline::lines(&text);
        let mut headings =
            lines.filter_map(|it| Some((naming::tidy(it.heading("#")?), it.range.end)));
        let first = headings.next().unwrap_or_default();
        let (title, end) = match headings.next() {
            Some(next)
                if !naming::is_conventional(&first.0)
                    && naming::is_conventional(&next.0)
                    && !outline::lines(&text[first.1..next.1])
                        .any(|it| it.heading("##").is_some()) =>
            {
                next
            }
            _ => first,
        };
        let body = outline::trim(&text[end..]);
        let complexity = outline::section(body, "Complexity")
            .and_then(|section| outline::lines(section).find_map(|it| Complexity::parse(it.text)));
        let base_branch = outline::section(body, "Base Branch").map(|section| {
            section
                .lines()
                .next()
                .unwrap_or_default()
                .trim_matches(|c: char| c.is_whitespace() || "`\"'*".contains(c))
        });
        let missing = ["Tasks", "Acceptance Criteria"]
            .into_iter()
            .filter(|name| outline::section(body, name).is_none());
        let mut plan = Self {
            title,
            body: body.to_owned(),
            complexity,
            base_branch: base_branch.map(str::to_owned),
            errors: Vec::new(),
            warnings: missing.map(|name| format!("it has no `## {name}` section")).collect(),
        };
        plan.errors = plan.mistakes();
        plan
    }

    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }

    fn mistakes(&self) -> Vec<String> {
        let title = match &self.title[..] {
            "" => Some("it has no title line, such as `# feat: add login`".into()),
            long if long.chars().count() > TITLE_LIMIT => {
                Some(format!("its title is longer than {TITLE_LIMIT} characters"))
            }
            title if naming::is_conventional(title) => None,
            title => {
                Some(format!("its title `{title}` does not start with a type such as `feat:`"))
            }
        };
        let complexity = self.complexity.is_none().then(|| {
            "it needs a `## Complexity` section that says `easy`, `medium`, `complex` or \
             `very_complex`"
                .into()
        });
        let base = self.base_branch.as_deref().and_then(|name| match name {
            "" => Some("its `## Base Branch` section is empty".into()),
            _ if git2::Branch::name_is_valid(name).unwrap_or(false) => None,
            _ => Some(format!("its base branch `{name}` is not a name that git accepts")),
        });
        [title, complexity, base].into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_from_windows_with_examples_is_read() {
        let text = "\u{feff}```\n# not the title\n```\n# feat: add login\n\n```md\n## Complexity\neasy\n```\n\
                    ## COMPLEXITY\n\n**very_complex**, because\n## **Base\u{a0}branch:**\n\n`release/2`\n## Tasks\n- one\n";
        let plan = PlanFile::parse(&text.replace('\n', "\r\n"));
        assert_eq!(plan.title, "feat: add login");
        assert!(plan.body.starts_with("```md\n") && plan.body.ends_with("- one"));
        assert_eq!(plan.complexity, Some(Complexity::VeryComplex));
        assert_eq!(plan.base_branch.as_deref(), Some("release/2"));
        assert_eq!(plan.errors, [""; 0]);
        assert_eq!(plan.warnings, ["it has no `## Acceptance Criteria` section"]);
    }

    #[test]
    fn fuzzed_plans_read_the_same_once_written_out() {
        let sample = "# Plan\n\n# feat: add login\n\n## Complexity\neasy\n\n## Base Branch\n`main`\n\n## Tasks\n- one\n";
        crate::mutation::fuzz(&[sample, "# feat: i\0\n## Complexity\neasy"], |text| {
            let plan = PlanFile::parse(text);
            if plan.is_valid() {
                let again = PlanFile::parse(&format!("# {}\n\n{}", plan.title, plan.body));
                assert_eq!((again.title, again.complexity), (plan.title, plan.complexity));
            }
        });
    }

    #[test]
    fn each_mistake_is_named() {
        let long = format!("# feat: {}\n## Complexity\neasy", "é".repeat(250));
        for (text, expected) in [
            ("## Complexity\neasy", "no title"),
            ("# Add login\n## Complexity\neasy", "does not start with a type"),
            (&long, "longer than 255"),
            ("# fix: x\n## Complexity\nhuge", "`## Complexity`"),
            ("# fix: x\n## Base Branch\n\n## Complexity\neasy", "is empty"),
            ("# fix: x\n## Complexity\neasy\n## Base Branch\ntwo words", "`two words`"),
        ] {
            let errors = PlanFile::parse(text).errors;
            assert!(matches!(&errors[..], [only] if only.contains(expected)), "{text}: {errors:?}");
        }
    }
}
