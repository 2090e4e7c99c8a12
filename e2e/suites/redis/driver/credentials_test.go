package driver_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/rackwave/rackwave/internal/group"
)

func TestSeparatePasswords(t *testing.T) {
	t.Parallel()
	h := start(t, setup{
		redis:         []string{`requirepass "for redis"`, `masterauth "for redis"`},
		sentinel:      []string{"requirepass for-sentinel", `sentinel auth-pass mymaster "for redis"`},
		redisLogin:    login{password: "for redis"},
		sentinelLogin: login{password: "for-sentinel"},
	}).hook()
	_, err := h.Observe(t.Context(), h.members())
	require.ErrorContains(t, err, "NOAUTH")

	h.spec.Connection.PasswordFrom = h.secret("redis", "for redis\n")
	h.spec.Sentinel.Connection.PasswordFrom = h.spec.Connection.PasswordFrom
	reason := h.awaitObjection("members-answer", "redis-1")
	assert.Contains(t, reason, "spec.sentinel.connection): WRONGPASS")
	assert.NotContains(t, reason, "for redis")

	h.spec.Sentinel.Connection.PasswordFrom = h.secret("sentinel", "for-sentinel")
	h.failOver()
}

// The commands that docs/redis.md says the hooks need.
const (
	redisCommands    = "+info +client|pause +client|unpause +client|kill +replicaof +config|get +config|set +config|rewrite"
	sentinelCommands = "+info +sentinel"
)

func withUsers(t *testing.T, onRedis string) *hook {
	const admin = "user admin on >root ~* &* +@all"
	h := start(t, setup{
		redis: []string{"user default off", admin, "user rackwave on >one " + onRedis, "masteruser admin", "masterauth root"},
		sentinel: []string{"user default off", admin, "user watcher on >two " + sentinelCommands,
			"sentinel auth-user mymaster admin", "sentinel auth-pass mymaster root", "sentinel sentinel-user admin", "sentinel sentinel-pass root"},
		redisLogin:    login{"admin", "root"},
		sentinelLogin: login{"admin", "root"},
	}).hook()
	h.spec.Connection.Username, h.spec.Connection.PasswordFrom = "rackwave", h.secret("one", "one")
	h.spec.Sentinel.Connection.UsernameFrom, h.spec.Sentinel.Connection.PasswordFrom = h.secret("user", "watcher"), h.secret("two", "two")
	return h
}

func TestACLUsers(t *testing.T) {
	t.Parallel()
	withUsers(t, redisCommands).failOver()
}

func TestUserWhoMayNotFinishAFailoverStartsNone(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"client|pause", "client|unpause", "replicaof"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			h := withUsers(t, redisCommands+" -"+command)
			h.awaitRestart("redis-0")
			require.ErrorContains(t, h.Quiesce(t.Context(), []string{"redis-0"}), command)
			h.assertNothingLeft()
			assert.Equal(t, "0", h.watched("config-epoch"))
		})
	}
}

func TestTLSOnlyPorts(t *testing.T) {
	t.Parallel()
	const name = "redis.example"
	chain, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "crt"), chain, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "key"), key, 0o600))
	files := []string{fmt.Sprintf("tls-cert-file %s/crt\ntls-ca-cert-file %[1]s/crt\ntls-key-file %[1]s/key\ntls-auth-clients no", dir)}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	h := start(t, setup{redis: files, sentinel: files, tls: &tls.Config{RootCAs: roots, ServerName: name}}).hook()

	_, err = h.Observe(t.Context(), h.members())
	require.Error(t, err, "without TLS")
	settings := &group.TLS{ServerName: "other.example", CAFrom: h.secret("ca", string(chain))}
	h.spec.Connection.TLS, h.spec.Sentinel.Connection.TLS = settings, settings
	_, err = h.Observe(t.Context(), h.members())
	require.ErrorContains(t, err, "not other.example")

	settings.ServerName = name
	h.failOver()
}

func TestWrongMasterNameIsNamed(t *testing.T) {
	t.Parallel()
	h := start(t, setup{}).hook()
	h.spec.Sentinel.MasterName = "other"
	assert.Contains(t, h.awaitObjection("members-answer", "redis-1"), `spec.sentinel.masterName is "other"`)
}
