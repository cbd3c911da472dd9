package identity

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/gowebpki/jcs"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// CardRequest is the request of [Workspace.AgentCard].
type CardRequest struct {
	URL    string `json:"url,omitempty" help:"the URL where the agent serves A2A over JSON-RPC; a valid card needs it"`
	Sign   bool   `json:"sign,omitempty" help:"sign the card with this machine's key"`
	Legacy bool   `json:"legacy,omitempty" help:"the shorter card from before A2A 1.0, with an authentication field"`
}

// AgentCard is an A2A 1.0 Agent Card.
type AgentCard struct {
	Name                string              `json:"name"`
	Description         string              `json:"description,omitempty"`
	URL                 string              `json:"url,omitempty"`
	SupportedInterfaces []CardInterface     `json:"supportedInterfaces,omitempty"`
	Version             string              `json:"version,omitempty"`
	Capabilities        CardCapabilities    `json:"capabilities"`
	DefaultInputModes   []string            `json:"defaultInputModes,omitempty"`
	DefaultOutputModes  []string            `json:"defaultOutputModes,omitempty"`
	Skills              []CardSkill         `json:"skills"`
	Authentication      *CardAuthentication `json:"authentication,omitempty"`
	Signatures          []CardSignature     `json:"signatures,omitempty"`
}

// CardInterface is an endpoint.
type CardInterface struct {
	URL             string `json:"url"`
	ProtocolBinding string `json:"protocolBinding"`
	ProtocolVersion string `json:"protocolVersion"`
}

// CardCapabilities says which of A2A's options the endpoint has.
type CardCapabilities struct {
	Streaming         bool            `json:"streaming"`
	PushNotifications bool            `json:"pushNotifications"`
	Extensions        []CardExtension `json:"extensions,omitempty"`
}

// CardExtension carries the agent's DID, for which A2A has no field.
type CardExtension struct {
	URI    string `json:"uri"`
	Params struct {
		DID string `json:"did"`
	} `json:"params"`
}

// CardSkill is one of the capabilities in IDENTITY.md.
type CardSkill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
}

// CardAuthentication is only in a legacy card.
type CardAuthentication struct {
	Schemes []string `json:"schemes"`
}

// CardSignature is a JWS (EdDSA) whose payload is the RFC 8785 form of the card without its signatures.
type CardSignature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}

// AgentCardOp describes the acting agent to A2A clients.
var AgentCardOp = replica.Query("identity.card", makeCard).
	Command("identity export", "Print an A2A 1.0 Agent Card",
		"--url https://agent.example.com/a2a --sign > agent-card.json")

func makeCard(tx *replica.Txn, req CardRequest) (AgentCard, error) {
	if endpoint, err := url.Parse(req.URL); req.URL != "" &&
		(err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http") {
		return AgentCard{}, op.Invalidf("%q is not an endpoint; give one like https://agent.example.com/a2a", req.URL)
	}
	me, err := Describe(tx)
	if err != nil {
		return AgentCard{}, err
	}
	card := AgentCard{Name: me.Name, Description: me.Vibe}
	for _, id := range me.Capabilities {
		card.Skills = append(card.Skills, CardSkill{ID: id, Name: protocol.Capitalise(strings.ReplaceAll(id, "-", " "))})
	}
	if req.Legacy {
		card.URL, card.Authentication = req.URL, &CardAuthentication{[]string{"did:key"}}
	} else if card.complete(me, req.URL); req.URL == "" {
		tx.Notify("A2A needs the endpoint where this agent answers, so this card is not yet valid. Give the endpoint with --url.")
	}
	if req.Sign && req.Legacy {
		tx.Notify("Signatures are new in A2A 1.0, so programs that read legacy cards will not check this signature.")
	}
	if req.Sign {
		err = card.sign(tx.Actor)
	}
	return card, err
}

// complete adds what A2A 1.0 requires.
func (c *AgentCard) complete(me Identity, endpoint string) {
	c.Description, c.Version = cmp.Or(c.Description, me.Creature, me.Name), "1.0.0"
	c.DefaultInputModes, c.DefaultOutputModes = []string{"text/plain"}, []string{"text/plain"}
	c.Capabilities.Extensions = []CardExtension{{URI: "urn:awp:extension:did"}}
	c.Capabilities.Extensions[0].Params.DID = me.DID.String()
	if endpoint != "" {
		c.SupportedInterfaces = []CardInterface{{endpoint, "JSONRPC", "1.0"}}
	}
	if len(c.Skills) == 0 {
		c.Skills = []CardSkill{{ID: "general", Name: "General assistance"}}
	}
	for i, skill := range c.Skills {
		c.Skills[i].Description, c.Skills[i].Tags = skill.Name, []string{skill.ID}
	}
}

func (c *AgentCard) sign(signer replica.Actor) error {
	if c.Skills == nil {
		c.Skills = []CardSkill{} // as the caller will get it
	}
	payload, err := json.Marshal(c)
	if err != nil {
		return err
	}
	payload, err = jcs.Transform(payload)
	did, encode := signer.ID().String(), base64.RawURLEncoding.EncodeToString
	header := encode(fmt.Appendf(nil, `{"alg":"EdDSA","kid":"%s#%s","typ":"JOSE"}`,
		did, strings.TrimPrefix(did, "did:key:")))
	c.Signatures = []CardSignature{{header, encode(ed25519.Sign(signer.Key, []byte(header+"."+encode(payload))))}}
	return err
}
