package oncall

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Text lays a status out for a terminal.
func (s *Status) Text() string {
	var text strings.Builder
	current, total := 0, 0
	for _, rack := range s.Racks {
		current, total = current+rack.Current, total+rack.Total
	}
	summary := fmt.Sprintf("(%s)  %s", s.Database, bar(current, total))
	if s.Database == "" {
		summary = "has no plan yet"
	}
	fmt.Fprintf(&text, "%s/%s %s\n", s.Namespace, s.Name, summary)

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(table, "  %s\t%s\n", label, value)
		}
	}
	if step := s.Step; step != nil {
		line("step", fmt.Sprintf("%s, %s (%s)", step.Name, step.State, step.Time.Format(time.RFC3339)))
		line("says", step.Message)
		line("to move", step.Progress)
		line("way out", step.WayOut)
	}
	for i, stage := range s.Canary {
		line(fmt.Sprint("stage ", i+1), fmt.Sprintf("%s (%s: %s)", stage.State, stage.Extent, stage.Terms))
		for _, check := range stage.Checks {
			line("  "+check.Name, fmt.Sprintf("passed %d of %d times, failed %d; %s", check.Passes, check.Needed, check.Failures, check.Last))
		}
	}
	if s.Paused {
		line("paused", "no restart will begin until `rackwave resume`")
	}
	for _, rule := range slices.Sorted(maps.Keys(s.Overrides)) {
		line("override", rule+" until "+s.Overrides[rule].Format(time.RFC3339))
	}
	if s.JournalOpen && (s.Step == nil || s.Step.State != StepRunning) {
		line("journal", "a hook left unfinished changes; the next sync or `rackwave cleanup` undoes them")
	}
	line("no causes", s.Unexplained)
	fmt.Fprintln(table)
	for _, rack := range s.Racks {
		line(rack.Name, strings.TrimSpace(bar(rack.Current, rack.Total)+"  "+rack.Note))
		for _, m := range rack.Members {
			line("  "+m.Name, m.text())
		}
	}
	table.Flush()
	return text.String()
}

func (m *MemberStatus) text() string {
	text := m.State
	if m.Outdated {
		text += ", outdated"
	}
	if m.HeldBack {
		text += ", held back by the partition"
	}
	if len(m.OlderThan) > 0 {
		text += ", older than Secret " + strings.Join(m.OlderThan, " and ")
	}
	if m.Reason != "" {
		text += ": " + m.Reason
	}
	return text
}

func bar(current, total int) string {
	const width = 12
	filled := width
	if total > 0 {
		filled = width * current / total
	}
	return fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", width-filled), current, total)
}
