package trail

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/trajectory/internal/chain"
	"github.com/ffai/ffai/services/trajectory/internal/db"
)

// expiryRecords bounds what one transaction later deletes.
const expiryRecords = 50_000

// Expire releases the records that are older than retention. It deletes nothing:
// the service's role cannot. It reports whether any chain has ever released some.
func (t *Trail) Expire(ctx context.Context, retention time.Duration) (released bool, err error) {
	orgIDs, err := t.in("").Chains(ctx)
	for _, orgID := range orgIDs {
		for more := true; more; {
			from, through, failed := t.expireRun(ctx, orgID, retention)
			released, more, err = released || through.Seq > 0, failed == nil && through.Seq-from.Seq == expiryRecords, errors.Join(err, failed)
		}
	}
	return released, err
}

// Older counts the chains that begin with a record older than age.
func (t *Trail) Older(ctx context.Context, age time.Duration) (chains int, err error) {
	orgIDs, err := t.in("").Chains(ctx)
	for _, orgID := range orgIDs {
		first, err := t.in(orgID).FirstTime(ctx, orgID)
		if err != nil {
			return 0, err
		}
		if time.Since(time.UnixMicro(first)) > age {
			chains++
		}
	}
	return chains, err
}

func lastExpired(ctx context.Context, queries *db.Queries, orgID string) (chain.Head, error) {
	record, err := queries.LastExpiry(ctx, orgID)
	if errors.Is(err, pgx.ErrNoRows) {
		return chain.Head{}, nil
	}
	return chain.ExpiredThrough(&record), err
}

// expireRun trusts a record's time only once its link holds, so backdating one releases nothing.
func (t *Trail) expireRun(ctx context.Context, orgID string, retention time.Duration) (from, through chain.Head, err error) {
	if err := t.save(ctx, orgID); err != nil {
		return from, from, err
	}
	saved, err := t.checkpoints.Read(orgID)
	if err == nil {
		from, err = lastExpired(ctx, t.in(orgID), orgID)
	}
	if err != nil {
		return from, from, err
	}
	var broken error
	through, linker, cutoff := from, t.key.Linker(), time.Now().Add(-retention).UnixMicro()
	err = t.walk(ctx, db.PageParams{OrgID: orgID, After: from.Seq}, func(record *chain.Record, _ []byte) bool {
		if !linker.Follows(through, record) {
			broken = fmt.Errorf("the chain of organisation %s is broken at record %d, so nothing from there on expires", orgID, record.Seq)
		}
		if broken != nil || record.UnixMicros > cutoff || record.Seq > min(saved.Seq, from.Seq+expiryRecords) {
			return false
		}
		through = chain.HeadAt(record)
		return true
	})
	if err != nil || through == from {
		return from, from, errors.Join(err, broken)
	}
	return from, through, errors.Join(broken, t.append(ctx, func(tx pgx.Tx) (batch, error) {
		if _, err := outbox.Take(ctx, tx, 0); err != nil {
			return nil, err
		}
		if err := store.Rescope(ctx, tx, store.Scope{OrgID: orgID}); err != nil {
			return nil, err
		}
		// Another replica may have come first.
		if latest, err := lastExpired(ctx, db.New(tx), orgID); err != nil || latest != from {
			return nil, err
		}
		event := chain.Expiry(through, retention)
		outbox.Stamp(ctx, event)
		return batch{orgID: {event}}, nil
	}))
}

// ErasePerson deletes the content of the caller's records, and puts that on the chain.
func (t *Trail) ErasePerson(ctx context.Context) error {
	if err := t.drain(ctx); err != nil {
		return err
	}
	user := identity.From(ctx)
	return t.append(ctx, func(tx pgx.Tx) (batch, error) {
		queries, err := lockOwn(ctx, tx)
		if err != nil {
			return nil, err
		}
		erased, err := queries.ErasePerson(ctx, db.ErasePersonParams{OrgID: user.OrgID, UserID: chain.Filter(user.UserID)})
		if erased == 0 {
			return nil, err
		}
		// FFAI does this, not the person whose token it holds.
		event := chain.PersonErasure(user.UserID, erased)
		outbox.Stamp(identity.WithCaller(ctx, identity.Caller{}), event)
		return batch{user.OrgID: {event}}, err
	})
}

// Drain chains every event that has been committed.
func (t *Trail) Drain(ctx context.Context) error { return t.drain(ctx) }
