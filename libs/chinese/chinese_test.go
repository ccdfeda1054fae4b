package chinese

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

var (
	// refuses matches the functions that word a refusal.
	refuses = regexp.MustCompile(`^(status\.(Errorf?|Newf?)|fault\.(Invalid|Because)|failure\.(New|Interrupted)|(.*\.)?(Add|Forbid|OrMissing|omit))$`)
	// forPrograms matches the packages whose refusals only programs and models read.
	forPrograms = regexp.MustCompile(`/(compatible|scim|gitserver|grpcapi|mcpserver|translate|relay|display|sandboxrunner)/`)
	hasWords    = regexp.MustCompile(`[A-Za-z]{2,} | [A-Za-z]{2,}`)
)

// formatOf reads a literal, or a sum of strings with %s for each that is not a literal.
func formatOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(node.Value)
		return text
	case *ast.Ident:
		// A constant or variable that its own file gives a value.
		if node.Obj != nil {
			if spec, ok := node.Obj.Decl.(*ast.ValueSpec); ok && len(spec.Values) == len(spec.Names) {
				return formatOf(spec.Values[slices.IndexFunc(spec.Names, func(name *ast.Ident) bool { return name.Name == node.Name })])
			}
		}
	case *ast.BinaryExpr:
		if node.Op == token.ADD {
			return formatOf(node.X) + formatOf(node.Y)
		}
	}
	return "%s"
}

func TestEveryRefusalHasItsChinese(t *testing.T) {
	var catalogue map[string]string
	require.NoError(t, json.Unmarshal(messagesJSON, &catalogue))
	written := map[string]bool{}
	read := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		inDocuments := strings.Contains(path, "/documents/")
		for node := range ast.Preorder(file) {
			written[formatOf(node)] = true
			call, ok := node.(*ast.CallExpr)
			if !ok || forPrograms.MatchString(path) {
				continue
			}
			for _, argument := range call.Args {
				if format := formatOf(argument); catalogue[format] == "" && hasWords.MatchString(format) {
					if name := types.ExprString(call.Fun); refuses.MatchString(name) || inDocuments && name == "refuse" {
						t.Errorf("%s: add %q to libs/chinese/messages.json", path, format)
					}
				}
			}
		}
		return nil
	}
	for _, root := range []string{"..", "../../services"} {
		require.NoError(t, filepath.WalkDir(root, read))
	}
	for format := range catalogue {
		if !written[format] {
			t.Errorf("nothing writes %q: remove it from libs/chinese/messages.json", format)
		}
	}
}

// This also finds a format that another one would hide.
func TestEachTranslationGetsEveryValueOfItsMessage(t *testing.T) {
	var catalogue map[string]string
	require.NoError(t, json.Unmarshal(messagesJSON, &catalogue))
	require.NoError(t, json.Unmarshal(rulesJSON, &catalogue))
	for format, want := range catalogue {
		verbs, parts := split(format)
		english := parts[0]
		for i, verb := range verbs {
			value, number := strconv.Itoa(700+i), fmt.Sprintf("{%d}", i+1)
			assert.Contains(t, want, number, format)
			if want = strings.ReplaceAll(want, number, value); strings.HasSuffix(verb, "q") {
				value = strconv.Quote(value)
			}
			english += value + parts[i+1]
		}
		assert.NotRegexp(t, blank, want, format)
		assert.Equal(t, want, Message(english), format)
	}
}

func TestMessagesWithinMessages(t *testing.T) {
	for english, want := range map[string]string{
		"a: b.csv cannot be attached: it is empty":                       "无法添加附件 a: b.csv：文件是空的",
		`main/big: the budget "all" has too little left: because`:        "main/big：预算“all”余额不足：because",
		`there is no project named "it is empty"`:                        "没有名为“it is empty”的项目",
		`there is no project named "{1} \"x\""`:                          `没有名为“{1} \"x\"”的项目`,
		"title: is required":                                             "title：不能为空",
		"HTTP 500: a vendor's own words; more":                           "HTTP 500: a vendor's own words; more",
		"a/b: the answer was empty; c/d: the provider was silent for 5s": "a/b：回答是空的；c/d：模型服务商 5s 没有响应",
	} {
		assert.Equal(t, want, Message(english))
	}
}

func TestARefusalKeepsThePathsOfItsFields(t *testing.T) {
	var v fault.Violations
	for range 21 {
		v.Add("spec.title", "must not be blank")
	}
	refusal := status.Convert(v.Err()).Proto()
	Refusal(refusal)
	assert.Equal(t, strings.Repeat("标题：不能为空；", 20)+"另有 1 项", refusal.GetMessage())
	field := status.FromProto(refusal).Details()[0].(*errdetails.BadRequest).GetFieldViolations()[0]
	assert.Equal(t, [2]string{"spec.title", "不能为空"}, [2]string{field.GetField(), field.GetDescription()})
}

func TestOnlyAnAnswersCausesAreTranslatedAndInACopy(t *testing.T) {
	const english = "the answer was empty"
	answer := &pb.WatchEventsResponse{Messages: []*pb.SdkMessage{{Content: english, Type: "permission_response", Reason: english}}}
	assert.Same(t, answer, Causes(answer))

	answer.Messages[0].Error = english
	translated := Causes(answer).(*pb.WatchEventsResponse).GetMessages()[0]
	assert.Equal(t, []string{"回答是空的", english, english}, []string{translated.GetError(), translated.GetContent(), answer.Messages[0].GetError()})
	assert.Equal(t, "回答是空的", Causes(&pb.SdkMessage{Type: "failover", Reason: english}).(*pb.SdkMessage).GetReason())
	for state, want := range map[string]string{"failed": "回答是空的", "completed": english} {
		notice := &inboxv1.Notification{Arguments: map[string]string{"state": state, "text": english}}
		assert.Equal(t, want, Causes(notice).(*inboxv1.Notification).GetArguments()["text"])
	}
}

func TestTheFirstOfTheTwoLanguagesChooses(t *testing.T) {
	for header, want := range map[string]bool{"": false, "*": false, "zh": true, "ZH-Hans-CN,en;q=0.5": true, "fr, zh;q=0.8": true, "en-GB,zh;q=0.9": false} {
		assert.Equal(t, want, Wanted(header), header)
	}
}
