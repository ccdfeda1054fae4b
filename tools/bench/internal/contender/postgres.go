//go:build linux

package contender

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/localpg"
)

// AsOwner gives use a connection to OwnerURL.
func (s *Server) AsOwner(ctx context.Context, use func(*pgx.Conn) error) error {
	database, err := s.OwnerURL()
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

// OwnerURL reaches FFAI's database as the owner of its tables, to fill them faster than the API can.
func (s *Server) OwnerURL() (string, error) {
	if s.databaseURL != "" {
		return s.databaseURL, nil
	}
	dir := s.postgresDir
	file, err := os.ReadFile(filepath.Join(dir, "passwords.json"))
	if err != nil {
		return "", err
	}
	var passwords map[string]string
	if err := json.Unmarshal(file, &passwords); err != nil {
		return "", err
	}
	owner := url.UserPassword(localpg.OwnerRole, passwords[localpg.OwnerRole])
	return "postgres://" + owner.String() + "@/ffai?port=5432&host=" + filepath.Join(dir, "data"), nil
}
