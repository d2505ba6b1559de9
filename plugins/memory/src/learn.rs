//! Turns an attempt that lands into notes and evidence. It sees no step that it could veto, so the loop never waits on it.

use std::collections::HashSet;

use towpath_notes::{Care, Document, Index, objection, one_line};
use towpath_sdk::context::Round;
use towpath_sdk::gate::{Failure, Judgement, Verdict};
use towpath_sdk::lifecycle::{Answer, Lifecycle, Moment, Point, RoundEnding, Step, Subject};
use towpath_sdk::prose::{blocks, fenced};
use towpath_sdk::rounds::{Outcome, Purpose};
use towpath_sdk::{ErrorKind, Result, log, repo, settings};

use crate::episode::{Episode, Lesson, Setback};
use crate::keep::{self, Kept};
use crate::note::{CONFIRMED, DISPUTED, Files};
use crate::{FOLDERS, Memory};

/// That of all that an attempt leaves.
pub const SOURCE: &str = "attempt";
/// Of each kind, for one issue.
const MAX_NOTES: usize = 5;
const MAX_VERDICTS: usize = 20;
const MAX_LESSON_CHARS: usize = 1000;
const MAX_FILES: usize = 8;
const MAX_FIX_COMMITS: usize = 3;
const MAX_WALKED_COMMITS: u32 = 30;
const EXCERPT_LINES: usize = 6;
const TROUBLE: [&str; 9] =
    ["error", "fail", "assert", "expect", "panic", "exception", "must", "not ", "missing"];

impl Lifecycle for Memory {
    fn points() -> Result<Vec<Point>> {
        let points = [Point::PostRound, Point::PostGate, Point::PostMerge, Point::PostRun];
        Ok(if settings::get("memory.learn")? { points.into() } else { Vec::new() })
    }

    fn see(Moment { step, runner, subject, .. }: Moment) -> Result<Answer> {
        let Some(subject) = subject else { return settle_landed().map(|()| Answer::go_on()) };
        let issue = &subject.issue.id;
        match step {
            // Its title or its text may now be an outsider's.
            _ if subject.issue.withheld.is_some() => {
                Episode::change(issue, |own| *own = Episode::default())?
            }
            Step::PostRound(RoundEnding::Finished(Outcome::Done(words))) => {
                Episode::change(issue, |own| own.hear(&words))?
            }
            Step::PostGate(judgements) => {
                Episode::change(issue, |own| own.see_cures(&judgements, &subject))?
            }
            Step::PostMerge(commit) => {
                let (title, source) = (subject.issue.title.clone(), SOURCE.into());
                let landing = Document {
                    title,
                    issue: issue.clone(),
                    commit,
                    author: runner,
                    source,
                    ..Document::default()
                };
                Episode::change(issue, |own| own.landing = Some(landing))?;
                settle_landed()?;
            }
            _ => {}
        }
        Ok(Answer::go_on())
    }
}

/// One that cannot be settled now is tried again at the next landing, and when a run ends.
fn settle_landed() -> Result<()> {
    for mut episode in Episode::landed()? {
        let mut origin = episode.landing.take().unwrap_or_default();
        let title = std::mem::take(&mut origin.title);
        Index::with(FOLDERS, Care::Writing, |index| episode.settle(index, &title, &origin))?;
        Episode::end(&origin.issue)?;
    }
    Ok(())
}

/// Only a round's assignment says that a failure is the change's own, and not the base's.
pub fn see_round(round: &Round) -> Result<()> {
    Episode::change(&round.issue.summary.id, |episode| match &round.assignment.purpose {
        Purpose::Implement if round.head == round.base => *episode = Episode::default(),
        Purpose::Correct(judgements) => {
            for Judgement { gate, verdict, .. } in judgements.iter().filter(|own| !own.is_review) {
                let Verdict::Fail(failure) = verdict else { continue };
                let is_open = |own: &Setback| own.gate == *gate && own.cured_by.is_none();
                if episode.setbacks.len() < MAX_NOTES && !episode.setbacks.iter().any(is_open) {
                    episode.setbacks.push(Setback {
                        gate: gate.clone(),
                        summary: one_line(&failure.summary, 200),
                        excerpt: excerpt(failure),
                        commit: round.head.clone(),
                        ..Setback::default()
                    });
                }
            }
        }
        _ => {}
    })
}

/// The first lines that tell of trouble, or else the last ones. None that may not be stored.
pub fn excerpt(failure: &Failure) -> String {
    let findings: Vec<String> = failure.findings.iter().map(|own| own.in_words()).collect();
    let lines = findings.iter().flat_map(|text| text.lines()).map(|line| one_line(line, 200));
    let all: Vec<String> = lines
        .filter(|line| {
            !line.is_empty() && !line.starts_with("$ ") && !line.contains("rsp show el:")
        })
        .collect();
    let tells = |line: &&String| {
        TROUBLE.iter().any(|word| line.to_lowercase().contains(word)) && !line.ends_with("ok")
    };
    let telling: Vec<&String> = all.iter().filter(tells).take(EXCERPT_LINES).collect();
    let last = || all[all.len().saturating_sub(EXCERPT_LINES)..].iter().collect();
    let lines = if all.len() <= EXCERPT_LINES || telling.is_empty() { last() } else { telling };
    lines
        .into_iter()
        .filter(|line| objection(line).is_none())
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join("\n")
}

impl Episode {
    fn hear(&mut self, words: &str) {
        for block in blocks(words, "lesson") {
            let files = block
                .attribute("files")
                .unwrap_or_default()
                .split(',')
                .filter(|own| !own.is_empty());
            let lesson = Lesson {
                files: files.take(MAX_FILES).map(Into::into).collect(),
                text: block.text.clone(),
            };
            if self.lessons.len() < MAX_NOTES
                && lesson.text.chars().count() <= MAX_LESSON_CHARS
                && !self.lessons.contains(&lesson)
            {
                self.lessons.push(lesson);
            }
        }
        for block in blocks(words, "relied-on") {
            let ids = block
                .text
                .split(|c: char| c.is_whitespace() || ",[]`".contains(c))
                .filter(|id| !id.is_empty());
            self.relied_on.extend(ids.map(str::to_lowercase));
        }
        let disputes = blocks(words, "dispute").into_iter();
        self.disputes.extend(disputes.filter_map(|block| {
            Some((block.attribute("note")?.to_lowercase(), one_line(&block.text, 300)))
        }));
        self.relied_on.truncate(MAX_VERDICTS);
        self.disputes.truncate(MAX_VERDICTS);
        let plain: Vec<&str> =
            words.lines().take_while(|line| !line.trim_start().starts_with('<')).collect();
        let account = Some(one_line(&plain.join(" "), 300)).filter(|own| objection(own).is_none());
        for setback in self.setbacks.iter_mut().filter(|own| own.cured_by.is_none()) {
            setback.account = account.clone().unwrap_or_default();
        }
    }

    fn see_cures(&mut self, judgements: &[Judgement], subject: &Subject) {
        for setback in self.setbacks.iter_mut().filter(|own| own.cured_by.is_none()) {
            if judgements.iter().any(|own| {
                own.gate == setback.gate
                    && matches!(own.verdict, Verdict::Pass(_) | Verdict::Advise(_))
            }) {
                setback.cured_by.clone_from(&subject.head);
            }
        }
    }

    /// It may be done twice, and adds nothing the second time.
    fn settle(&self, index: &Index, title: &str, origin: &Document) -> Result<()> {
        let files = Files::Of(&origin.commit);
        let mut notes = Vec::new();
        for setback in &self.setbacks {
            notes.extend(setback.note(title, origin)?);
        }
        for Lesson { text, files: paths } in &self.lessons {
            let mut cited = files
                .cite([paths.clone(), keep::named_in(text, &origin.commit, paths)?].concat())?;
            cited.retain(|file| file.blob.is_some());
            notes.push(Document {
                kind: "lesson".into(),
                text: text.clone(),
                files: cited,
                ..origin.clone()
            });
        }
        let mut confirmed = self.relied_on.clone();
        for note in notes {
            match keep::keep(index, note, files) {
                Ok(Kept::Known(known)) => confirmed.push(known.document.id),
                Ok(Kept::New { .. }) => {}
                Err(error) if error.kind == ErrorKind::Invalid => {
                    log::warn(&format!("a lesson of issue {}: {}", origin.issue, error.message))
                }
                Err(error) => return Err(error),
            }
        }
        confirmed.retain(|id| self.disputes.iter().all(|(disputed, _)| disputed != id));
        let confirmations = confirmed.iter().map(|id| (id, CONFIRMED, ""));
        for (id, kind, why) in
            confirmations.chain(self.disputes.iter().map(|(id, why)| (id, DISPUTED, why.as_str())))
        {
            // An attempt is no evidence for its own lesson.
            if index
                .get(id)?
                .is_some_and(|note| note.source != SOURCE || note.commit != origin.commit)
            {
                let text = if objection(why).is_none() { why.into() } else { String::new() };
                keep::record(id, kind, Document { text, ..origin.clone() })?;
            }
        }
        Ok(())
    }
}

impl Setback {
    /// The paths that were changed to reach `cure`, and the last commits' subjects. What a merge of the trunk brought is left out.
    fn fix(&self, cure: &str) -> Result<(Vec<String>, Vec<String>)> {
        let (mut own, mut merged, mut subjects) = (HashSet::new(), HashSet::new(), Vec::new());
        let history = repo::history(cure, MAX_WALKED_COMMITS)?;
        for [commit, parent] in history.array_windows().take_while(|[own, _]| own.id != self.commit)
        {
            let paths = repo::changes(&parent.id, &commit.id)?.into_iter().map(|own| own.path);
            if commit.is_merge {
                merged.extend(paths);
            } else {
                own.extend(paths);
                subjects.push(one_line(&commit.subject, 100));
            }
        }
        subjects.retain(|own| objection(own).is_none());
        subjects.truncate(MAX_FIX_COMMITS);
        subjects.reverse();
        let paths = repo::changes(&self.commit, cure)?.into_iter().map(|own| own.path);
        let paths = paths.filter(|path| own.contains(path) || !merged.contains(path));
        Ok((paths.take(MAX_FILES).collect(), subjects))
    }

    /// None unless a change to some file cured it: a gate that passed the second time by chance teaches nothing.
    fn note(&self, title: &str, origin: &Document) -> Result<Option<Document>> {
        let Some(cure) = &self.cured_by else { return Ok(None) };
        let (paths, subjects) = self.fix(cure)?;
        if paths.is_empty() {
            return Ok(None);
        }
        let excerpt = if self.excerpt.is_empty() {
            String::new()
        } else {
            format!("\n\n{}", fenced(&self.excerpt))
        };
        let text = format!(
            "In \"{}\", the gate `{}` failed: {}{excerpt}\n\nThe fix changed {} ({}). {}",
            one_line(title, 200),
            self.gate,
            self.summary,
            paths.join(", "),
            subjects.join("; "),
            self.account
        );
        let mut files = Files::Of(&origin.commit).cite(paths)?;
        files.retain(|file| file.blob.is_some());
        Ok(Some(Document {
            kind: "fix".into(),
            text: text.trim_end().into(),
            files,
            ..origin.clone()
        }))
    }
}
