package convert

import (
	"strings"

	"github.com/chartshim/chartshim/internal/manifest/tree"
)

// firstWithoutScheduleZone is the release from which a new CronJob may not name
// its time zone in its schedule.
const firstWithoutScheduleZone = 29

func staleCronJob(c *Changes, root *tree.Node) {
	moveTimeZone(c, root)
	dropMisplaced(c, root.Get("spec", "jobTemplate", "spec", "template", "spec"))
}

func moveTimeZone(c *Changes, root *tree.Node) {
	spec := root.Get("spec")
	schedule := spec.Get("schedule")
	prefix, times, _ := strings.Cut(schedule.Text(), " ")
	variable, zone, _ := strings.Cut(prefix, "=")
	if c.minor < firstWithoutScheduleZone || variable != "TZ" && variable != "CRON_TZ" || zone == "" {
		return
	}
	if given := spec.Get("timeZone").Text(); given != "" && given != zone {
		c.fail("its schedule and its timeZone name different time zones: remove the one in the schedule")
		return
	}
	schedule.SetText(strings.TrimSpace(times))
	spec.PutAfter("schedule", tree.F("timeZone", tree.String(zone)))
	c.did(schedule, "moved the schedule's time zone to timeZone")
}
