package display

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/ffai/ffai/libs/text"
)

const loadsNothing = "a chart may not load or link to anything"

var (
	views = []string{"mark", "layer", "facet", "repeat", "concat", "hconcat", "vconcat"}
	// markType is every Vega-Lite mark but image.
	markType = oneOf("arc", "area", "bar", "boxplot", "circle", "errorband", "errorbar", "geoshape", "line", "point", "rect", "rule", "square", "text", "tick", "trail")
	// usermeta can reconfigure the embedding, and with it the loader.
	outwardKeys = []string{"url", "href", "image", "usermeta", "datasets"}
	cssLoad     = regexp.MustCompile(`(?i)\b(url|image-set)\(`)
)

func (c *checker) chart(at string, value any) bool {
	if !anyObject(c, at, value) {
		return false
	}
	spec := value.(object)
	if !slices.ContainsFunc(views, func(view string) bool { return spec[view] != nil }) {
		c.Add(at, "expected a Vega-Lite specification, with one of %s", text.JSON(views))
	}
	if spec["data"] != nil {
		c.Add(under(at, "data"), "leave it out: the chart's data is the rows at dataRef")
		delete(spec, "data")
	}
	c.chartPart(at, spec, false)
	return true
}

func (c *checker) chartPart(at string, value any, inTooltip bool) {
	switch value := value.(type) {
	case string:
		// Vega's tooltip shows an entry named image as a picture.
		if cssLoad.MatchString(value) || inTooltip && value == "image" {
			c.Add(at, "%.70q is not allowed here: %s", value, loadsNothing)
		}
	case []any:
		for i, item := range value {
			c.chartPart(fmt.Sprintf("%s[%d]", at, i), item, inTooltip)
		}
	case object:
		for _, key := range keys(value) {
			c.chartProperty(under(at, key), key, value)
			c.chartPart(under(at, key), value[key], inTooltip || key == "tooltip")
		}
	}
}

func (c *checker) chartProperty(at, key string, holder object) {
	inner := child(holder, key)
	switch {
	case slices.Contains(outwardKeys, key):
		c.Add(at, "is not allowed: %s", loadsNothing)
	case key == "data" && inner != nil && (len(inner) != 1 || !is[[]any](inner["values"])):
		c.Add(at, `expected {"values": [...]}: %s`, loadsNothing)
	case key == "mark" && inner == nil:
		markType(c, at, holder[key])
	case key == "mark" && inner["type"] != nil:
		markType(c, under(at, "type"), inner["type"])
	}
}
