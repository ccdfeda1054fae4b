package fakepush

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const appleKeyID, teamID, topic = "KEY0123456", "TEAM012345", "com.example.ffai"

// APNs is the entry of pushPlatforms that leads here.
func (s *Server) APNs() map[string]any {
	return object{"name": "apns", "key": object{"value": s.pemOf(s.appleKey)}, "keyId": appleKeyID, "teamId": teamID, "topic": topic, "apiUrl": s.URL}
}

// IPhone installs the app.
func (s *Server) IPhone() *Device {
	token := hex.EncodeToString([]byte(rand.Text()))
	return s.add(token, &Device{Subscription: map[string]string{"platform": "apns", "token": token}})
}

func (s *Server) apns(r *http.Request, body []byte) (int, any) {
	status, reason := s.judgeAPNs(r, body)
	if status == 0 {
		return http.StatusOK, nil
	}
	return status, object{"reason": reason}
}

func (s *Server) judgeAPNs(r *http.Request, body []byte) (int, string) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "bearer ")
	header, claims, signed := verify(token, "ES256", &s.appleKey.PublicKey)
	issued, _ := claims["iat"].(float64)
	// Apple minds a new token within 20 minutes on one connection.
	earlier, d := s.appleTokens[r.RemoteAddr], s.devices[r.PathValue("token")]
	switch {
	case r.ProtoMajor != 2:
		return http.StatusHTTPVersionNotSupported, ""
	case !signed || header["kid"] != appleKeyID || claims["iss"] != teamID:
		return http.StatusForbidden, "InvalidProviderToken"
	case time.Since(time.Unix(int64(issued), 0)) > time.Hour:
		return http.StatusForbidden, "ExpiredProviderToken"
	case earlier != "" && earlier != token:
		return http.StatusTooManyRequests, "TooManyProviderTokenUpdates"
	case d == nil:
		return http.StatusBadRequest, "BadDeviceToken"
	case r.Header.Get("apns-topic") != topic:
		return http.StatusBadRequest, "DeviceTokenNotForTopic"
	case r.Header.Get("apns-push-type") != "alert":
		return http.StatusBadRequest, "InvalidPushType"
	case len(r.Header.Get("apns-collapse-id")) > 64:
		return http.StatusBadRequest, "BadCollapseId"
	case !slices.Contains([]string{"", "1", "5", "10"}, r.Header.Get("apns-priority")):
		return http.StatusBadRequest, "BadPriority"
	case len(body) > maxPayloadBytes:
		return http.StatusRequestEntityTooLarge, "PayloadTooLarge"
	case !gjson.GetBytes(body, "aps.alert").Exists():
		return http.StatusBadRequest, "PayloadEmpty"
	}
	s.appleTokens[r.RemoteAddr] = token
	failure := d.take(body)
	return failure, map[int]string{400: "BadDeviceToken", 410: "Unregistered", 429: "TooManyRequests", 500: "InternalServerError", 503: "ServiceUnavailable"}[failure]
}
