package compatible

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	pb "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

// list serves the models that the caller may use, or one of them.
func (a *api) list(w *reply, r *http.Request) error {
	resp, err := a.models.ListModels(r.Context(), &pb.ListModelsRequest{Project: strings.ToValidUTF8(r.Header.Get("X-Ffai-Project"), "?")})
	if err != nil {
		return err
	}
	names := slices.Concat([]string{"auto"}, resp.GetProfiles(), resp.GetModels())
	if name, one := strings.CutPrefix(r.URL.Path, modelsPath+"/"); one {
		if slices.Contains(names, name) {
			w.json(http.StatusOK, w.model(name))
		} else {
			w.refuse(&pb.Refusal{Status: http.StatusNotFound, Code: "model_not_found", Message: fmt.Sprintf("you have no model named %.300q", name)})
		}
		return nil
	}
	var models []object
	for _, name := range names {
		models = append(models, w.model(name))
	}
	if w.anthropic() {
		w.json(http.StatusOK, object{"data": models, "has_more": false, "first_id": names[0], "last_id": names[len(names)-1]})
	} else {
		w.json(http.StatusOK, object{"object": "list", "data": models})
	}
	return nil
}

// model gives the epoch as the date, as the vendors do where they know none.
func (w *reply) model(name string) object {
	if w.anthropic() {
		return object{"type": "model", "id": name, "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
	}
	owner, _, named := strings.Cut(name, "/")
	if !named {
		owner = "ffai"
	}
	return object{"object": "model", "id": name, "created": 0, "owned_by": owner}
}
