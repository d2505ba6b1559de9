// A gate that fails a change which adds a TODO line.
// The contract is in .towpath/wit/deps/, and its C form in .towpath/bindings/plugin.h.
// What you write to stderr shows in `towpath plugin test`.
//
// The bindings free what these functions return. The rest goes when the instance does.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "plugin.h"

static const char *MARKERS[] = {"TODO"};

// Strings have a length, and do not end in a zero.
static bool is_unfinished(const plugin_string_t *line) {
  for (size_t at = 0; at < sizeof MARKERS / sizeof *MARKERS; at++) {
    if (memmem(line->ptr, line->len, MARKERS[at], strlen(MARKERS[at]))) return true;
  }
  return false;
}

// Findings go to the agent, which gets a round to correct them.
static void add_finding(towpath_types_verdicts_list_finding_t *all, const plugin_string_t *path, uint32_t line) {
  towpath_types_verdicts_finding_t *grown = realloc(all->ptr, (all->len + 1) * sizeof *grown);
  if (!grown) abort();
  towpath_types_verdicts_finding_t finding = {
      .severity = TOWPATH_TYPES_VERDICTS_SEVERITY_ERROR,
      .file = {.is_some = true},
      .line = {.is_some = true, .val = line},
  };
  plugin_string_dup_n(&finding.file.val, (const char *)path->ptr, path->len);
  plugin_string_dup(&finding.message, "finish this");
  grown[all->len++] = finding;
  all->ptr = grown;
}

bool exports_towpath_gate_gate_describe(plugin_string_t *base, exports_towpath_gate_gate_description_t *description,
                                        exports_towpath_gate_gate_error_t *error) {
  // A rule about the change is not run again when the trunk moves.
  *description = (exports_towpath_gate_gate_description_t){.scope = EXPORTS_TOWPATH_GATE_GATE_SCOPE_CHANGE};
  return true;
}

// Returns false, with `error` filled in, if it cannot judge.
bool exports_towpath_gate_gate_judge(exports_towpath_gate_gate_subject_t *subject,
                                     exports_towpath_gate_gate_verdict_t *verdict,
                                     exports_towpath_gate_gate_error_t *error) {
  towpath_types_verdicts_list_finding_t findings = {0};
  towpath_repo_repo_list_change_t changes;
  if (!towpath_repo_repo_changes(&subject->base, &subject->head, &changes, error)) return false;
  for (size_t file = 0; file < changes.len; file++) {
    plugin_string_t *path = &changes.ptr[file].path;
    towpath_repo_repo_line_changes_t lines;
    if (!towpath_repo_repo_diff(&subject->base, &subject->head, path, &lines, error)) {
      towpath_types_verdicts_list_finding_free(&findings);
      return false;
    }
    for (size_t at = 0; at < lines.added.len; at++) {
      if (is_unfinished(&lines.added.ptr[at].text)) add_finding(&findings, path, lines.added.ptr[at].number);
    }
    towpath_repo_repo_line_changes_free(&lines);
  }

  if (findings.len > 0) {
    *verdict = (exports_towpath_gate_gate_verdict_t){.tag = TOWPATH_TYPES_VERDICTS_VERDICT_FAIL};
    verdict->val.fail.findings = findings;
    plugin_string_dup(&verdict->val.fail.summary, "it leaves work unfinished");
  } else {
    verdict->tag = TOWPATH_TYPES_VERDICTS_VERDICT_PASS;
    plugin_string_dup(&verdict->val.pass, "nothing is left unfinished");
  }
  return true;
}
