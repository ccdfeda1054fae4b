package directory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
)

func TestEachHolderOfAnAddressHasAnAccountOfTheirOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	email, erasures := w.member.Email, directoryv1.NewErasureServiceClient(w.Conn("gateway"))
	first, second := email+".removed-1.invalid", email+".removed-2.invalid"
	w.apply(w.admin, &apply{Projects: []*directoryv1.Project{{Name: "Diary", Owner: email}}})
	ids := []string{w.member.UserID}
	for range 2 {
		require.NoError(t, w.remove(w.admin, "members", email))
		w.apply(w.admin, &apply{Members: members{{Email: email}}})
		next := w.newUser("north", email)
		require.NotContains(t, ids, next.UserID)
		ids = append(ids, next.UserID)
	}
	assert.Contains(t, w.trail(), "member.set_aside "+email+" by "+w.admin.Email)
	listed, err := directoryv1.NewMemberServiceClient(w.Conn("gateway")).ListMembers(w.admin.ctx, &directoryv1.ListMembersRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{first}, listed.GetFormerOwners())

	inbox := directoryv1.NewErasureServiceClient(w.Conn("inbox"))
	for i, address := range []string{first, second, email} {
		export, err := inbox.AuthorizeExport(w.auditor.ctx, &directoryv1.AuthorizeExportRequest{Email: address, Reason: "asked"})
		require.NoError(t, err)
		assert.Equal(t, ids[i], w.verify(export.GetToken()).UserID)

		started, err := erasures.EraseMember(w.admin.ctx, &directoryv1.EraseMemberRequest{Email: address, Reason: "asked"})
		require.NoError(t, err)
		step, err := inbox.AdvanceErasure(t.Context(), &directoryv1.AdvanceErasureRequest{OrgId: w.admin.OrgID, Id: started.GetErasure().GetId()})
		require.NoError(t, err)
		erased := w.verify(step.GetToken())
		assert.Equal(t, []string{ids[i], address}, []string{erased.UserID, erased.Email})
	}
}
