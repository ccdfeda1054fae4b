package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ffai/ffai/libs/text"
)

const (
	// maxCost bounds the work of one node's expressions. A step costs one, and so do costBytes of text.
	maxCost   = 200_000
	costBytes = 64
	// maxDigits bounds a compared number's length, and its exponent.
	maxDigits = 400
)

var (
	errCost    = errors.New("it takes too much work to evaluate")
	errMissing = errors.New("is missing")
	fenced     = regexp.MustCompile("(?s)```(?:json)?\\s*\\n(.*?)```")
)

// scope is what one node's expressions can see. Values are those of JSON, with numbers as written.
type scope struct {
	run *Run
	// exact refuses an output that was cut, where no reader would see the mark.
	exact bool
	cost  int
	// origin is the last node whose output was read.
	origin  string
	outputs map[string]any
}

func decode(source string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.UseNumber()
	if !json.Valid([]byte(source)) || decoder.Decode(&value) != nil {
		return nil, false
	}
	return value, true
}

// show is a value as part of a text.
func show(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	return text.JSON(value)
}

func kindOf(value any) string {
	switch value.(type) {
	case bool:
		return "a boolean"
	case string:
		return "a text"
	case json.Number:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return "null"
}

func (s *scope) spend(bytes int) error {
	if s.cost += 1 + bytes/costBytes; s.cost > maxCost {
		return errCost
	}
	return nil
}

func (s *scope) lookup(name string) (any, error) {
	if name == inputsName {
		return s.run.inputs(), nil
	}
	node := s.run.Node(name)
	switch s.origin = name; {
	case node.State == Skipped:
		return nil, nil
	case node.Cut && s.exact:
		return nil, fmt.Errorf("the output of %s was too long to be kept whole", name)
	}
	value, known := s.outputs[name]
	if !known {
		if value, known = decode(node.Output); !known {
			value = node.Output
		}
		s.outputs[name] = value
	}
	return value, nil
}

// embedded finds the JSON that a tool puts on its last line, or a model in its last code block.
func embedded(text string) any {
	text = strings.TrimSpace(text)
	candidates := []string{text[strings.LastIndexByte(text, '\n')+1:]}
	if blocks := fenced.FindAllStringSubmatch(text, -1); blocks != nil {
		candidates = append(candidates, blocks[len(blocks)-1][1])
	}
	for _, candidate := range candidates {
		if value, ok := decode(candidate); ok {
			return value
		}
	}
	return text
}

func (s *scope) evaluate(e *expression) (any, error) {
	switch e.op {
	case "literal":
		return e.value, nil
	case "name":
		return s.lookup(e.value.(string))
	case "has":
		value, err := s.evaluate(e.operands[0])
		if errors.Is(err, errMissing) {
			return false, nil
		}
		return value != nil, err
	case "!", "&&", "||", "?":
		return s.decide(e)
	}
	values := make([]any, len(e.operands))
	for i, operand := range e.operands {
		var err error
		if values[i], err = s.evaluate(operand); err != nil {
			return nil, err
		}
		text, _ := values[i].(string)
		if err := s.spend(len(text)); err != nil {
			return nil, err
		}
	}
	return s.operate(e, values)
}

func (s *scope) holds(e *expression) (bool, error) {
	value, err := s.evaluate(e)
	holds, ok := value.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("expected true or false, and got %s", kindOf(value))
	}
	return holds, err
}

// decide evaluates no more than it needs.
func (s *scope) decide(e *expression) (any, error) {
	switch first, err := s.holds(e.operands[0]); {
	case err != nil:
		return nil, err
	case e.op == "!":
		return !first, nil
	case e.op == "?" && first:
		return s.evaluate(e.operands[1])
	case e.op == "?":
		return s.evaluate(e.operands[2])
	case first == (e.op == "||"):
		return first, nil
	}
	return s.holds(e.operands[1])
}

func (s *scope) operate(e *expression, values []any) (any, error) {
	switch e.op {
	case "list":
		return values, nil
	case "index":
		return s.index(e.operands[0], values[0], values[1])
	case "size":
		return size(values[0])
	case "string":
		text := show(values[0])
		return text, s.spend(len(text))
	case "==", "!=":
		equal, err := s.equal(values[0], values[1])
		return equal == (e.op == "=="), err
	case "in":
		return s.among(values[0], values[1])
	case "<", "<=", ">", ">=":
		order, err := s.compare(values[0], values[1])
		return strings.Contains(e.op, []string{"<", "=", ">"}[order+1]), err
	}
	whole, isText := values[0].(string)
	if part, ok := values[1].(string); ok && isText {
		return searches[e.op](whole, part), nil
	}
	return nil, fmt.Errorf("%s takes two texts, and got %s and %s", e.op, kindOf(values[0]), kindOf(values[1]))
}

var searches = map[string]func(whole, part string) bool{"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix}

func (s *scope) index(of *expression, whole, key any) (any, error) {
	where := kindOf(whole)
	if name, _ := of.value.(string); of.op == "name" && name != inputsName {
		where = fmt.Sprintf("the output of %s, which is %s", name, where)
		if text, ok := whole.(string); ok {
			whole = embedded(text)
		} else if s.run.Node(name).State == Skipped {
			where = name + ", which was skipped"
		}
	}
	switch whole := whole.(type) {
	case map[string]any:
		if value, ok := whole[show(key)]; ok {
			return value, nil
		}
	case []any:
		if i, err := strconv.Atoi(show(key)); err == nil && i >= 0 && i < len(whole) {
			return whole[i], nil
		}
	}
	return nil, fmt.Errorf("%.60q %w from %s", show(key), errMissing, where)
}

func size(value any) (any, error) {
	var n int
	switch value := value.(type) {
	case string:
		n = utf8.RuneCountInString(value)
	case []any:
		n = len(value)
	case map[string]any:
		n = len(value)
	default:
		return nil, fmt.Errorf("%s has no size", kindOf(value))
	}
	return json.Number(strconv.Itoa(n)), nil
}

func (s *scope) among(item, collection any) (bool, error) {
	switch collection := collection.(type) {
	case map[string]any:
		_, found := collection[show(item)]
		return found, nil
	case []any:
		for _, each := range collection {
			if equal, err := s.equal(item, each); equal || err != nil {
				return equal, err
			}
		}
		return false, nil
	}
	return false, fmt.Errorf("in takes a list or an object, and got %s", kindOf(collection))
}

// equal refuses to compare a text with a number, which is nearly always a slip.
func (s *scope) equal(a, b any) (bool, error) {
	switch a.(type) {
	case nil, bool:
		if b == nil || a == nil || kindOf(a) == kindOf(b) {
			return a == b, s.spend(0)
		}
	default:
		if b == nil {
			return false, s.spend(0)
		}
	}
	order, err := s.compare(a, b)
	return order == 0, err
}

func (s *scope) compare(a, b any) (int, error) {
	switch a := a.(type) {
	case string:
		if b, ok := b.(string); ok {
			return strings.Compare(a, b), s.spend(min(len(a), len(b)))
		}
	case json.Number:
		if b, ok := b.(json.Number); ok {
			x, y := exactly(a), exactly(b)
			if x == nil || y == nil {
				return 0, fmt.Errorf("a number of over %d digits cannot be compared", maxDigits)
			}
			return x.Cmp(y), s.spend(x.Num().BitLen() + x.Denom().BitLen() + y.Num().BitLen() + y.Denom().BitLen())
		}
	}
	return 0, fmt.Errorf("%s cannot be compared with %s", kindOf(a), kindOf(b))
}

// exactly is nil for a number that is too long.
func exactly(number json.Number) *big.Rat {
	if len(number) > maxDigits {
		return nil
	}
	if _, exponent, found := strings.Cut(strings.ToLower(string(number)), "e"); found {
		if n, err := strconv.Atoi(exponent); err != nil || n > maxDigits || n < -maxDigits {
			return nil
		}
	}
	exact, _ := new(big.Rat).SetString(string(number))
	return exact
}
