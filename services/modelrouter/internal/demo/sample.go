package demo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/libs/sample"
)

// scenes are the scripts of the sample organisation. The first whose words are in the question plays.
// Each is called after every result, and says only what the results say.
var scenes = []struct {
	about *regexp.Regexp
	play  func(*turn) step
}{
	{regexp.MustCompile(`(?i)\b(every|schedule)|每|定时`), (*turn).schedule},
	{regexp.MustCompile(`(?i)\b(chart|graph|plot)|图`), (*turn).chart},
	{regexp.MustCompile(`(?i)\b(policy|hotel|travel)|差旅|住宿|制度`), (*turn).policy},
	{regexp.MustCompile(`(?i)\b(approv|expense)|审批|报销`), (*turn).claim},
	{regexp.MustCompile(`(?i)\b(work|task|assigned)|工作|任务`), (*turn).work},
}

type status struct {
	name  string
	label words
}

var statuses = []status{
	{"todo", words{English: "To do", Chinese: "待办"}},
	{"doing", words{English: "In progress", Chinese: "进行中"}},
	{"blocked", words{English: "Blocked", Chinese: "受阻"}},
	{"done", words{English: "Done", Chinese: "已完成"}},
	{"cancelled", words{English: "Cancelled", Chinese: "已取消"}},
}

func (t *turn) inSample() step {
	if failure, failed := t.failure(); failed {
		return failure
	}
	for _, scene := range scenes {
		if scene.about.MatchString(t.question) && t.offers("ToolCall") {
			return scene.play(t)
		}
	}
	said := t.say(words{English: "I cannot answer that. On the sample data, I can answer these:\n", Chinese: "我回答不了这个问题。在示例数据上，我可以回答这些：\n"})
	for _, question := range sample.Questions {
		said += "\n- " + t.say(question)
	}
	return step{say: said + "\n\n" + t.say(advice)}
}

// call reaches a tool that is not in the list as a model does once it has found it.
func (t *turn) call(name string, input object) step {
	if t.offers(name) {
		return step{tool: name, input: input}
	}
	return step{tool: "ToolCall", input: object{"name": name, "input": input}}
}

// result reads the first call's output, which is what each scene works from.
func (t *turn) result(path string) gjson.Result {
	return gjson.Get(t.results[0].GetOutput(), path)
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<|&~]")

// plain keeps somebody's words from being read as Markdown.
func plain(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}

func (t *turn) work() step {
	if len(t.results) == 0 {
		return t.call("Project_myItems", object{})
	}
	items := t.result("items").Array()
	if len(items) == 0 {
		return step{say: t.say(words{English: "No open work item is assigned to you.", Chinese: "没有分配给你的未完成工作项。"})}
	}
	said := t.say(words{
		English: "These open work items are assigned to you:\n\n| Item | Status | Due |\n|---|---|---|",
		Chinese: "分配给你的未完成工作项如下：\n\n| 工作项 | 状态 | 截止日期 |\n|---|---|---|",
	})
	for _, item := range items {
		at := slices.IndexFunc(statuses, func(s status) bool { return s.name == item.Get("status").String() })
		said += fmt.Sprintf("\n| %s | %s | %s |", plain(item.Get("title").Str), t.say(statuses[max(at, 0)].label), plain(item.Get("dueDate").Str))
	}
	return step{say: said}
}

func (t *turn) chart() step {
	switch len(t.results) {
	case 0:
		return t.call("Project_listItems", object{"project": sample.Project, "pageSize": 100})
	case 1:
		return t.call("Display_render", t.barsOf(t.result("items")))
	}
	return step{say: t.say(words{
		English: "I read %d of the sample project's work items, and charted them by status. Change one under Projects and ask again: the chart follows the data.",
		Chinese: "我读取了示例项目的 %d 个工作项，并按状态画成了图表。在“项目”中改动一项后再问一次，图表会随数据变化。",
	}, t.result("items.#").Int())}
}

func (t *turn) barsOf(items gjson.Result) object {
	byStatus, counted := t.say(words{English: "Status", Chinese: "状态"}), t.say(words{English: "Work items", Chinese: "工作项"})
	rows := []object{}
	for _, s := range statuses {
		if count := len(items.Get(fmt.Sprintf("#(status==%q)#", s.name)).Array()); count > 0 {
			rows = append(rows, object{byStatus: t.say(s.label), counted: count})
		}
	}
	return object{
		"op": "init", "surfaceId": "sample-items", "data": object{"rows": rows},
		"title": t.say(words{English: "Sample project: work items by status", Chinese: "示例项目：各状态的工作项"}),
		"root": object{"type": "Column", "children": []object{
			{"type": "Chart", "dataRef": "rows", "spec": object{"mark": "bar", "encoding": object{
				"x": object{"field": byStatus, "type": "nominal", "sort": nil, "axis": object{"labelAngle": 0}},
				"y": object{"field": counted, "type": "quantitative", "axis": object{"tickMinStep": 1, "format": "d"}},
			}}},
			{"type": "Table", "rowsRef": "rows", "columns": []object{{"key": byStatus}, {"key": counted}}},
		}},
	}
}

func (t *turn) claim() step {
	if len(t.results) == 0 {
		return t.call("Approval_create", object{
			"title": t.say(words{English: "Sample: lunch for the team", Chinese: "示例：团队午餐"}), "form": sample.Form,
			"fields": []object{{"name": sample.AmountField, "value": "128.50"}},
		})
	}
	return step{say: t.say(words{
		English: "“%s” was sent. It waits for %s, and you can follow it under Approvals.",
		Chinese: "“%s”已提交，正在等待 %s 审批。可以在“审批”中跟进。",
	}, plain(t.result("approval.title").Str), "`"+t.result("approval.waitingFor").String()+"`")}
}

func (t *turn) schedule() step {
	if len(t.results) == 0 {
		timing := object{"at": "09:00", "weekdays": []string{"mon", "tue", "wed", "thu", "fri"}}
		title := t.say(words{English: "Sample: my work", Chinese: "示例：我的工作"})
		return t.call("CronCreate", object{"spec": object{"title": title, "prompt": t.say(sample.AskForWork), "timing": timing}})
	}
	day, _, _ := strings.Cut(t.result("schedule.nextRuns.0").String(), "T")
	return step{say: t.say(words{
		English: "“%s” runs on weekdays at 09:00 (%s), first on %s. You can run it now under Work → Schedules; its result arrives as a notification.",
		Chinese: "“%s”将在每个工作日 09:00（%s）运行，首次是 %s。可以在“工作台 → 定时任务”中立即运行，结果会通过通知送达。",
	}, plain(t.result("schedule.spec.title").Str), plain(t.result("schedule.spec.timing.timeZone").Str), day)}
}

func (t *turn) policy() step {
	if len(t.results) == 0 {
		return t.call("Knowledge_search", object{"query": t.question})
	}
	best := t.result("passages.0")
	if !best.Exists() {
		return step{say: t.say(words{English: "No document answers that.", Chinese: "没有文档能回答这个问题。"})}
	}
	// A passage starts with its headings, which the link names.
	paragraphs := strings.Split(strings.TrimSpace(best.Get("text").String()), "\n\n")
	return step{say: t.say(words{English: "The best match that I found says:\n\n> %s\n\n[%s](%s)", Chinese: "我找到的最相关的段落写道：\n\n> %s\n\n[%s](%s)"},
		plain(paragraphs[len(paragraphs)-1]), cmp.Or(plain(best.Get("place").Str), plain(best.Get("document").Str)), best.Get("link").String())}
}
