package rest

import (
	"context"
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/chinese"
)

// Translated has errors answered in Chinese, for a request that asks for it.
// The other protocols keep English, since their clients match on its words.
func Translated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wantsChinese(r.Header) {
			w.Header().Set("Content-Language", "zh")
		}
		next.ServeHTTP(w, r)
	})
}

func wantsChinese(request http.Header) bool { return chinese.Wanted(request.Get("Accept-Language")) }

// answersInChinese reads what Translated chose.
func answersInChinese(w http.ResponseWriter) bool { return w.Header().Get("Content-Language") == "zh" }

// translateCauses does the same for the failures that a successful answer reports.
func translateCauses(ctx context.Context, answer proto.Message) (any, error) {
	if request, _ := ctx.Value(headersKey{}).(http.Header); wantsChinese(request) {
		return chinese.Causes(answer), nil
	}
	return answer, nil
}
