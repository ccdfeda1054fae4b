package directory

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/vault"
)

// RootKey is the secret that all other keys come from. The master key only
// seals it, and so can be replaced without touching anything else. It has a line for
// each generation, oldest first: the earlier ones still check what they vouched for.
type RootKey string

// maxGenerations is what the byte in an audit record's link can count.
const maxGenerations = 256

func (root RootKey) generations() []string { return strings.Split(string(root), "\n") }

func (root RootKey) newest() string { return string(root[strings.LastIndex(string(root), "\n")+1:]) }

// NewMasterKey returns a random one.
func NewMasterKey() string { return rand.Text() + rand.Text() }

// Querier is a connection or a transaction.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// OpenKeyring returns the root key, which it makes if the database is new.
func OpenKeyring(ctx context.Context, db Querier, masterKey string) (RootKey, error) {
	keys := vault.NewKeys(masterKey)
	rows, err := db.Query(ctx, `SELECT directory.read_keyring($1)`, keys.SealRoot(NewMasterKey()))
	if err != nil {
		return "", err
	}
	sealed, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	if err != nil {
		return "", err
	}
	root, err := keys.OpenRoot(sealed)
	return RootKey(root), err
}

// AuditKey is all that the audit trail needs, and leads back to no other key.
func (root RootKey) AuditKey() string {
	keys := root.generations()
	for i, generation := range keys {
		keys[i] = hex.EncodeToString(identity.DeriveKey(generation, "audit trail"))
	}
	return strings.Join(keys, "\n")
}

// Replace adds a generation, and gives each organisation a new data key under it, in the owner's
// transaction. No service may be running, since each keeps the keys that it started with.
func (root RootKey) Replace(ctx context.Context, tx pgx.Tx, masterKey string) error {
	if len(root.generations()) == maxGenerations {
		return errors.New("the root key has been replaced as often as it can be")
	}
	next := root + "\n" + RootKey(NewMasterKey())
	rows, _ := tx.Query(ctx, `SELECT org_id::text, data_key FROM directory.organizations`)
	orgs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		ID      string
		DataKey []byte
	}])
	if err != nil {
		return err
	}
	for _, org := range orgs {
		renewed, err := vault.NewKeys(root.newest()).Renew(org.ID, org.DataKey, vault.NewKeys(next.newest()))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE directory.organizations SET data_key = $2 WHERE org_id = $1`, org.ID, renewed); err != nil {
			return err
		}
	}
	return next.Seal(ctx, tx, masterKey)
}

// Seal makes these master keys the only ones that open the keyring, in the owner's transaction.
func (root RootKey) Seal(ctx context.Context, tx pgx.Tx, masterKeys ...string) error {
	var sealed [][]byte
	for _, key := range masterKeys {
		sealed = append(sealed, vault.NewKeys(key).SealRoot(string(root)))
	}
	_, err := tx.Exec(ctx, `WITH old AS (DELETE FROM directory.keyring) INSERT INTO directory.keyring SELECT unnest($1::bytea[])`, sealed)
	return err
}

// RecordEverywhere puts an event that concerns the whole installation in each organisation's trail.
func RecordEverywhere(ctx context.Context, tx pgx.Tx, event *auditv1.Event) error {
	rows, _ := tx.Query(ctx, `SELECT directory.organization_ids(NULL)::text`)
	orgIDs, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i := 0; i < len(orgIDs) && err == nil; i++ {
		if err = store.Rescope(ctx, tx, store.Scope{OrgID: orgIDs[i]}); err == nil {
			err = outbox.Record(ctx, tx, event)
		}
	}
	return err
}

type keyring struct {
	directoryv1.UnimplementedKeyringServiceServer
	root RootKey
}

// GetAuditKey implements KeyringService.
func (k keyring) GetAuditKey(context.Context, *directoryv1.GetAuditKeyRequest) (*directoryv1.GetAuditKeyResponse, error) {
	return &directoryv1.GetAuditKeyResponse{Key: k.root.AuditKey()}, nil
}

// GetWebPushKey implements KeyringService. The key is derived, so it needs no storage and outlasts a change of master key.
func (k keyring) GetWebPushKey(_ context.Context, req *directoryv1.GetWebPushKeyRequest) (*directoryv1.GetWebPushKeyResponse, error) {
	// One value in four billion is not a key.
	for purpose := "web push " + req.GetOrgId(); ; purpose += "+" {
		if key, err := ecdh.P256().NewPrivateKey(identity.DeriveKey(k.root.newest(), purpose)); err == nil {
			return &directoryv1.GetWebPushKeyResponse{Key: key.Bytes()}, nil
		}
	}
}
