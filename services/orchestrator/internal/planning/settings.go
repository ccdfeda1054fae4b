package planning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
)

const (
	hermes = "hermes"
	dsh    = "dsh"

	settingsKind   = "planning"
	defaultSeconds = 60
)

func isEngine(component string) bool { return component == hermes || component == dsh }

func loadSettings(ctx context.Context, q *db.Queries) (*pb.PlanningSettings, error) {
	settings := new(pb.PlanningSettings)
	stored, err := q.GetPlanningSettings(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return settings, nil
	}
	return settings, cmp.Or(err, proto.Unmarshal(stored, settings))
}

func withDefaults(given *pb.PlanningSettings) *pb.PlanningSettings {
	s := proto.CloneOf(given)
	s.Leader, s.Consult, s.Approve = cmp.Or(s.GetLeader(), hermes), cmp.Or(s.GetConsult(), "complex"), cmp.Or(s.GetApprove(), "all")
	s.TimeoutSeconds = cmp.Or(s.GetTimeoutSeconds(), defaultSeconds)
	return s
}

func checkComponent(violations *fault.Violations, field, given string, names ...string) {
	provider, model, _ := strings.Cut(given, "/")
	if given != "" && given != "auto" && !slices.Contains(names, given) && (provider == "" || model == "" || strings.ContainsFunc(given, text.Unseen)) {
		violations.Add(settingsKind+"."+field, "must be %s, auto or PROVIDER/MODEL", strings.Join(names, ", "))
	}
}

// section is the settings' part of a configuration file.
type section struct{ *service }

func (section) Kind() string { return settingsKind }

func (section) Plan(ctx context.Context, req *pb.ApplyConfigRequest, violations *fault.Violations) (func(pgx.Tx) ([]*configv1.Change, error), error) {
	next := req.GetPlanning()
	if next == nil {
		return nil, nil
	}
	checkComponent(violations, leader, next.GetLeader(), hermes, nexusLeader)
	checkComponent(violations, advisor, next.GetAdvisor(), dsh)
	checkComponent(violations, reviewer, next.GetReviewer(), dsh)
	for i, phrase := range next.GetHighRiskPhrases() {
		if strings.TrimSpace(phrase) == "" || strings.ContainsFunc(phrase, text.Unseen) {
			violations.Add(fmt.Sprintf("%s.highRiskPhrases[%d]", settingsKind, i), "must be visible text")
		}
	}
	return func(tx pgx.Tx) ([]*configv1.Change, error) {
		action, err := putSettings(ctx, tx, next)
		return []*configv1.Change{{Kind: settingsKind, Name: settingsKind, Action: action}}, err
	}, nil
}

func putSettings(ctx context.Context, tx pgx.Tx, next *pb.PlanningSettings) (action string, err error) {
	q := db.New(tx)
	before, err := loadSettings(ctx, q)
	if err != nil || proto.Equal(before, next) {
		return "unchanged", err
	}
	encoded, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, next)
	if err == nil {
		err = q.PutPlanningSettings(ctx, encoded)
	}
	if err != nil {
		return "", err
	}
	s := withDefaults(next)
	return "update", outbox.Record(ctx, tx, &auditv1.Event{Type: "planning_settings.updated", Content: strings.Join(s.GetHighRiskPhrases(), "\n"), Attributes: map[string]string{
		leader: s.GetLeader(), advisor: s.GetAdvisor(), reviewer: s.GetReviewer(), "consult": s.GetConsult(), "approve": s.GetApprove(),
		"timeout_seconds": strconv.Itoa(int(s.GetTimeoutSeconds())), "high_risk_phrases": strconv.Itoa(len(s.GetHighRiskPhrases())),
	}})
}

func (s section) Show(ctx context.Context, resp *pb.GetConfigResponse) error {
	settings, err := loadSettings(ctx, s.queries(ctx))
	if proto.Size(settings) > 0 {
		resp.Planning = settings
	}
	return err
}

// Delete brings the defaults back.
func (section) Delete(ctx context.Context, tx pgx.Tx, _ string) error {
	_, err := putSettings(ctx, tx, new(pb.PlanningSettings))
	return err
}
