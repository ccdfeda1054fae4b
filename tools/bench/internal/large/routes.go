//go:build linux

package large

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/proto"
)

// cover adds a step for each GET that has none, and names the other methods that have none.
// The routes are those generated from the contracts, so a new one cannot be forgotten.
func cover(steps []step) (all []step, untimed []string, _ error) {
	all, paths := slices.Clone(steps), gjson.GetBytes(proto.OpenAPI, "paths").Map()
	for _, route := range slices.Sorted(maps.Keys(paths)) {
		pattern := regexp.MustCompile("^" + placeholder.ReplaceAllString(route, `[^/?]+`) + `($|\?)`)
		for method, operation := range paths[route].Map() {
			method = strings.ToUpper(method)
			switch {
			case slices.ContainsFunc(steps, func(s step) bool { return s.method == method && pattern.MatchString(s.path) }):
			case method != http.MethodGet:
				_, name, _ := strings.Cut(operation.Get("operationId").Str, "_")
				untimed = append(untimed, name)
			case placeholder.MatchString(route):
				return nil, nil, fmt.Errorf("probes.txt needs a line for GET %s", route)
			default:
				all = append(all, step{who: "admin", method: method, path: route, mark: unchecked})
			}
		}
	}
	slices.Sort(untimed)
	return all, slices.Compact(untimed), nil
}
