package settings

import (
	"reflect"
	"slices"
	"strings"
)

// search takes entries that are in order of name.
func search[T any](entries []T, name string, nameOf func(T) string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(entry T, name string) int { return strings.Compare(nameOf(entry), name) })
}

// upsert returns the action. Like remove, it leaves the old list as it was.
func upsert[T any](entries *[]T, next T, nameOf func(T) string) string {
	i, found := search(*entries, nameOf(next), nameOf)
	switch {
	case !found:
		*entries = slices.Insert(slices.Clone(*entries), i, next)
		return "create"
	case reflect.DeepEqual((*entries)[i], next):
		return "unchanged"
	}
	*entries = slices.Replace(slices.Clone(*entries), i, i+1, next)
	return "update"
}

func remove[T any](entries *[]T, name string, nameOf func(T) string) bool {
	i, found := search(*entries, name, nameOf)
	if found {
		*entries = slices.Delete(slices.Clone(*entries), i, i+1)
	}
	return found
}
