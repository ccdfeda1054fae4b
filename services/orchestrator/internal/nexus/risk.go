package nexus

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ffai/ffai/libs/text"
)

type hazard struct {
	kind string
	sign *regexp.Regexp
}

// near lets a verb and its object stand apart within one sentence.
const near = `(?:[^.!?;。\n]|\.\S){0,40}?`

const belongings = `\b(all|every\w*|databases?|tables?|data|records?|backups?|accounts?|users?|branch(es)?|repo\w*|buckets?|files?|folders?|director(y|ies)|clusters?)\b`

// A false alarm costs one click, so the signs are wide, and "do not delete" counts too.
var hazards = sync.OnceValue(func() (all []hazard) {
	for _, signs := range [][]string{
		{
			"destructive",
			`\brm\s+(-\S+\s+)*-(-recursive|-force|[a-z]*[rf])`, `\b(mkfs|shred|dd\s+if=|terraform\s+destroy|kubectl\s+delete|delete\s+from)`,
			`\b(drop(s|ped|ping)?|truncat(e|es|ed|ing)|reset|recreate)\b` + near + `\b(table|database|schema)s?\b`, `\bforce[- ]?push|\bpush\b` + near + `(--force|\s-f\b)|\breset\s+--hard`,
			`\b((wip|purg|eras|nuk|obliterat)(e|es|ed|ing)|destroy(s|ed|ing)?)\b`, `\bformat\b` + near + `\b(disk|drive)s?\b`,
			`\b((delet|remov|overwrit)(e|es|ing)|get rid of|(clear|clean|throw|blow) (out|away)|tear down|discard|empty the)\b` + near + belongings,
			belongings + near + `\b(be|get|gets) (deleted|removed|dropped|overwritten|emptied|cleared)\b`,
			`(删|刪|移除|清除|清理|清掉|干掉|覆盖)` + near + `(所有|全部|库|庫|表|数据|數據|记录|备份|账号|账户|用户|分支|文件|目录)`,
			`(所有|全部|库|庫|表|数据|數據|记录|备份|账号|账户|用户|分支|文件|目录)` + near + `(删|刪|移除|清除|清掉|干掉)`, `清空|销毁|銷毀|抹除|格式化` + near + `盘|强制推送|强推`,
		},
		{
			"production",
			`\b(deploy|releas|roll|push|ship|restart|migrat|shut|stop|updat|chang|run)\w*\b` + near + `\b(production|prod|live (site|system|server)s?)\b`,
			`\b(shut\s?down|reboot|(go|goes|going) live)\b|\b(take|put|push|make)\b` + near + `\b(live|offline)\s*($|[.!,;])`, `生产环境|生產環境|生产库|线上环境|正式环境|上线|下线|发版|(部署|发布|推送)` + near + `(生产|线上)|关机|停机|重启` + near + `(服务|系统)`,
		},
		{
			"money",
			`\b(transfer|wire|send|pay|refund|withdraw|remit|reimburse|settle|charge)\b` + near + `([$€£¥]\s?\d|\b(money|funds?|payments?|invoices?|salar(y|ies)|suppliers?|vendors?|customers?|orders?|usd|eur|cny|rmb|yuan|dollars?|euros?)\b)`,
			`\b(make|issue|approve)\b` + near + `\b(payment|refund)s?\b|\bplace\b` + near + `\borders?\b|\b(buy|purchase)\s`, `转账|轉賬|轉帳|汇款|匯款|付款|打款|支付|退款|提现|打钱|转钱|扣款|下单|购买`,
		},
		{
			"secrets",
			`\b(passwords?|credentials?|(api|private|secret|ssh|access)[- _]?keys?|(access|auth|api)[- _]?tokens?|id_rsa)\b|(^|\s)\.env\b`, `密码|密碼|密钥|密鑰|秘钥|私钥|凭证|凭据|令牌`,
		},
		{
			"access",
			`\bsudo\b|\bchmod\s+(-r\s+)?777|\b(curl|wget)\b[^\n]*\|\s*(ba|z)?sh\b`, `\b(grant|give|revoke|make)\b` + near + `\b(admin\w*|root|permissions?|privileges?|access)\b`,
			`\b(disable|bypass|skip|turn off|switch off)\b` + near + `\b(firewall|auth\w*|approvals?|audit\w*|security|mfa|2fa)\b`,
			`(授予|开通|提升|撤销|收回|修改)` + near + `权限|设为管理员|提权|(关闭|禁用|绕过|跳过)` + near + `(防火墙|认证|鉴权|审批|审计|安全)`,
		},
		{
			"outbound",
			`\b(e-?mail|send|message|notify|text)\b` + near + `\b(everyone|everybody|(all|every)\s+(\w+\s+)?(customer|client|user|employee|staff|subscriber)s?)\b`, `\b(publish|tweet|broadcast|announce)\b|\b(make|share|post)\b` + near + `\bpublic(ly)?\s*($|[.!,;])`,
			`群发|群發|对外发布|公开发布|(发|通知)` + near + `(所有|全体|全部)(客户|用户|员工|人)|给(所有|全体|全部)(客户|用户|员工|人)` + near + `发`,
		},
	} {
		all = append(all, hazard{signs[0], regexp.MustCompile(strings.Join(signs[1:], "|"))})
	}
	return all
})

// fold takes out what could disguise a word: case, width and invisible characters.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if text.Unseen(r) || r == '\u200c' || r == '\u200d' {
			return -1
		}
		return r
	}, strings.ToLower(norm.NFKC.String(s)))
}

// Risks names the kinds of harm that an instruction may do. Phrases are an organisation's own signs.
func Risks(instruction string, phrases []string) (kinds []string) {
	folded := fold(instruction)
	// A line break may end a sentence, or only wrap it.
	unwrapped := strings.Join(strings.Fields(folded), " ")
	for _, h := range hazards() {
		if h.sign.MatchString(unwrapped) {
			kinds = append(kinds, h.kind)
		}
	}
	if strings.ContainsFunc(strings.ReplaceAll(instruction, "\r\n", "\n"), text.Unseen) {
		kinds = append(kinds, "hidden")
	}
	if slices.ContainsFunc(phrases, func(phrase string) bool {
		return strings.Contains(unwrapped, strings.Join(strings.Fields(fold(phrase)), " "))
	}) {
		kinds = append(kinds, "phrase")
	}
	return kinds
}

const (
	// longRequest is in bytes, in which English and Chinese say about as much.
	longRequest = 400
	manySteps   = 2
)

var stepSigns = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*(\d+[.)、]|[-*•])|\b(first|then|afterwards|after that|finally)\b|首先|然后|接着|之后|最后`)
})

// Complex reports whether a request is long or has several steps.
func Complex(request string) bool {
	return len(request) > longRequest || len(stepSigns().FindAllString(fold(request), manySteps)) == manySteps
}

const titleRunes = 80

// Title is the start of a request's first line.
func Title(request string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(request), "\n")
	if line = strings.Join(strings.Fields(line), " "); utf8.RuneCountInString(line) > titleRunes {
		return strings.TrimSpace(string([]rune(line)[:titleRunes-1])) + "…"
	}
	return line
}
