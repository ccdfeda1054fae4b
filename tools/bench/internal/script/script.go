// Package script fixes what is said in a benchmark conversation, and plays the
// model and the tool. Both run in the driver's process, whose CPU is not counted.
package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	// ToolName is the tool's name on the MCP server. A contender may add a prefix.
	ToolName = "stock"
	// AnswerChunks is the number of text chunks in an answer.
	AnswerChunks = 200
	// PausesBeforeText is how often the model waits in a turn before its first text: six times in the call, and once in the answer.
	PausesBeforeText = 7
	// RelayInstructions open a request through a gateway, which is answered without the tool.
	RelayInstructions = "Answer from what you know."
	// Errand opens a message that gets a short answer, after a call of the tool that it names, if its input follows.
	Errand = "Errand:"
	// Endless is a message whose answer begins, and goes on until the client hangs up.
	Endless = "Count the grains of sand."
)

// Turn names one turn. All of its texts contain the name, so none can stand in
// for another turn's.
type Turn struct {
	Conversation int64
	Number       int // from 1
}

func (t Turn) String() string { return fmt.Sprintf("SKU-%d-%d", t.Conversation, t.Number) }

// Question is the user's message.
func (t Turn) Question() string { return "How many of " + t.String() + " do we have left?" }

// Answer is the model's final text.
func (t Turn) Answer() string { return t.String() + answerTail }

func toolResult(sku string) string { return sku + ": 7 on the shelf" }

var questionPattern = regexp.MustCompile(`How many of SKU-(\d+)-(\d+) do we have left\?`)

// askedIn finds the turn whose question is in text.
func askedIn(text string) (Turn, bool) {
	match := questionPattern.FindStringSubmatch(text)
	if match == nil {
		return Turn{}, false
	}
	conversation, conversationErr := strconv.ParseInt(match[1], 10, 64)
	number, numberErr := strconv.Atoi(match[2])
	return Turn{conversation, number}, conversationErr == nil && numberErr == nil
}

// answerWords are the chunks of an answer that follow the turn's name.
var answerWords = func() []string {
	words := strings.Fields(`has seven units on the shelf today, which should cover the open orders
		until the next delivery arrives. Sales have been steady this month, so there is no need to
		reorder early unless a large customer asks for more than usual.`)
	chunks := make([]string, AnswerChunks-1)
	for i := range chunks {
		chunks[i] = " " + words[i%len(words)]
		if (i+1)%len(words) == 0 {
			chunks[i] += "\n\n"
		}
	}
	return chunks
}()

var answerTail = strings.Join(answerWords, "")
