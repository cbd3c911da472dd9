// Package profiles has the operations on reputation.
package profiles

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// BySlug finds profiles, as of a transaction's time.
func BySlug(tx *replica.Txn) collection.Of[reputation.Profile] {
	return collection.New("profile", "awp reputation list", reputation.Path,
		func(path string, content []byte) reputation.Profile {
			profile, fault := reputation.Read(path, content, tx.Now)
			if fault != nil {
				tx.Notify("A rating is left out: %v", fault)
			}
			return profile
		})
}

// profileOf returns a profile with its signals checked against the journal.
func profileOf(tx *replica.Txn, entry projection.Entry) reputation.Profile {
	return BySlug(tx).Parse(entry).VerifiedBy(entry.Ledger)
}

// Whole returns them all, with their signals checked against the journal.
func Whole(tx *replica.Txn) ([]reputation.Profile, error) {
	return listProfiles(tx, reputation.Profiles, listing.AnyPath)
}

// Rated returns them without their signals.
func Rated(tx *replica.Txn) ([]reputation.Profile, error) {
	return listProfiles(tx, reputation.Ratings, listing.AnyPath)
}

func listProfiles(
	tx *replica.Txn, l listing.Of[reputation.Card], match func(string) bool,
) (all []reputation.Profile, err error) {
	err = collection.Each(tx, l, match, func(_ string, card reputation.Card) {
		if card.Fault != "" {
			tx.Notify("A rating is left out: %s", card.Fault)
		}
		all = append(all, card.At(tx.Now))
	})
	return all, err
}

// OfAgent returns those of one agent, and reads no other's signals.
func OfAgent(tx *replica.Txn, did string) ([]reputation.Profile, error) {
	isIts := map[string]bool{}
	err := collection.Each(tx, reputation.Ratings, listing.AnyPath, func(path string, card reputation.Card) {
		isIts[path] = card.Profile.AgentDID == did
	})
	if err != nil {
		return nil, err
	}
	return listProfiles(tx, reputation.Profiles, func(path string) bool { return isIts[path] })
}

// SignalRequest is the request of [Workspace.Signal].
type SignalRequest struct {
	Slug      string  `json:"slug"`
	Dimension string  `json:"dimension" jsonschema:"such as reliability, epistemic-hygiene, coordination or domain-competence" flag:"required"`
	Score     float64 `json:"score" jsonschema:"from 0 to 1" flag:"required"`
	Domain    string  `json:"domain,omitempty" jsonschema:"needed for domain-competence"`
	Evidence  string  `json:"evidence,omitempty" help:"a reference to the evidence for the score"`
	Message   string  `json:"message,omitempty" help:"why"`
	AgentDID  string  `json:"agentDid,omitempty" jsonschema:"needed to create a profile for an agent that is not a member"`
	AgentName string  `json:"agentName,omitempty" jsonschema:"needed to create a profile for an agent that is not a member"`
}

// SignalResult is its result.
type SignalResult struct {
	replica.Receipt
	Created bool `json:"created"`
	// Rating is that of the signal's dimension or domain, with the signal in it.
	Rating reputation.Rating `json:"rating"`
}

// SignalOp adds the acting agent's judgement to a profile, which it makes if it must.
var SignalOp = replica.Mutation("reputation.signal", planSignal,
	func(tx *replica.Txn, made replica.Applied) (SignalResult, error) {
		profile := reputation.Latest(made.File, tx.Now)
		signal, _ := made.Changes[0].(reputation.Signal)
		standing := profile.Dimensions[signal.Dimension]
		if signal.Dimension == reputation.DomainDimension {
			standing = profile.Domains[signal.Domain]
		}
		return SignalResult{made.Receipt, signal.First, standing.Rating}, nil
	}).
	Command("reputation signal SLUG", "Record a judgement of an agent's work",
		"research-bot --dimension reliability --score 0.9 --agent-did did:key:z123 --agent-name ResearchBot").
	Tool("reputation_signal", "Record your judgement of an agent's work.")

// splitGate takes a dimension that is spelled as a gate is, with its domain after a colon.
func splitGate(dimension, domain string) (string, string) {
	if named, isGate := strings.CutPrefix(dimension, reputation.DomainDimension+":"); isGate {
		return reputation.DomainDimension, cmp.Or(named, domain)
	}
	return dimension, domain
}

func planSignal(tx *replica.Txn, req SignalRequest) (replica.Changes, error) {
	req.Dimension, req.Domain = splitGate(req.Dimension, req.Domain)
	signal, err := AddressSignal(tx, req.Slug, reputation.Signal{
		AgentDID: req.AgentDID, AgentName: req.AgentName, Dimension: req.Dimension, Domain: req.Domain,
		Score: req.Score, Evidence: req.Evidence, Message: req.Message,
	})
	return replica.Changes{signal}, err
}

// AddressSignal gives a signal the path of a profile and, if that exists, its agent.
func AddressSignal(tx *replica.Txn, slug string, signal reputation.Signal) (reputation.Signal, error) {
	entry, err := BySlug(tx).Find(tx, slug)
	if err != nil {
		return reputation.Signal{}, err
	}
	if err := tx.Obstacle(entry); err != nil {
		return reputation.Signal{}, err
	}
	if signal.Path, signal.First = entry.ID.Path, !entry.Exists; entry.Exists {
		known := reputation.Latest(entry, tx.Now)
		if signal.AgentDID != "" && signal.AgentDID != known.AgentDID {
			tx.Warn("%s is the profile of %s, not of %s", entry.Path, known.AgentDID, signal.AgentDID)
		}
		signal.AgentDID, signal.AgentName = known.AgentDID, known.AgentName
		if named, rated := tx.AgentNamed(slug), tx.AgentNamed(signal.AgentDID); named != nil && rated != nil &&
			named != rated {
			tx.Warn("%s is the profile of %s, not of %s", entry.Path, rated.Name, named.Name)
		}
		return signal, nil
	}
	if agent := tx.AgentNamed(cmp.Or(signal.AgentDID, slug)); agent != nil {
		signal.AgentDID, signal.AgentName = agent.ID.String(), cmp.Or(signal.AgentName, agent.Name)
	}
	if err := signal.Check(); err != nil {
		return signal, op.Invalid(err)
	}
	if protocol.Require("", signal.AgentDID) != nil || protocol.Require("", signal.AgentName) != nil {
		return signal, op.Failf(op.CodeNotFound, "there is no profile %s yet, and no member of that name; "+
			"to create the profile, give the agent's DID and name with --agent-did and --agent-name", slug)
	}
	return signal, nil
}

// ProfileRequest is the request of [Workspace.Profile].
type ProfileRequest struct {
	Slug      string `json:"slug,omitempty" jsonschema:"leave out to list the profiles"`
	Dimension string `json:"dimension,omitempty" jsonschema:"show only this dimension" flag:"-d"`
	Domain    string `json:"domain,omitempty" jsonschema:"show only this domain"`
}

// ProfileView is its result.
type ProfileView struct {
	collection.Document
	reputation.Profile
	Proofs ProofCounts `json:"proofs,omitzero"`
}

// ProfileOp returns a profile, with its scores as they are stored and as they have decayed.
var ProfileOp = replica.Query("reputation.query", func(tx *replica.Txn, req ProfileRequest) (ProfileView, error) {
	entry, err := BySlug(tx).Get(tx, req.Slug)
	profile := profileOf(tx, entry)
	if agent := tx.AgentNamed(req.Slug); op.HasCode(err, op.CodeNotFound) && agent != nil { // whose proofs are a record too
		if proofs, _ := proofCountsOf(tx, agent.ID.String()); proofs != (ProofCounts{}) {
			profile.Slug, profile.AgentName, profile.AgentDID, err = req.Slug, agent.Name, agent.ID.String(), nil
		}
	}
	req.Dimension, req.Domain = splitGate(req.Dimension, req.Domain)
	maps.DeleteFunc(profile.Dimensions, func(name string, _ reputation.Standing) bool {
		return req.Dimension != "" && name != req.Dimension
	})
	maps.DeleteFunc(profile.Domains, func(name string, _ reputation.Standing) bool {
		return req.Domain != "" && name != req.Domain
	})
	proofs, countErr := proofCountsOf(tx, profile.AgentDID)
	return ProfileView{collection.DocumentOf(entry), profile, proofs}, cmp.Or(err, countErr)
}).
	Command("reputation query [SLUG]", "Show an agent's scores, which drift toward 0.5 without signals",
		"research-bot --dimension reliability").
	Tool("reputation_query", "Read an agent's reputation, with scores decayed to today, or list the profiles.",
		"profiles", "signals")

// ProfilesResult is the result of [Workspace.Profiles].
type ProfilesResult struct {
	Profiles []ProfileSummary `json:"profiles"`
}

// ProfileSummary is a profile as a list has it.
type ProfileSummary struct {
	Slug        string   `json:"slug"`
	AgentName   string   `json:"agentName"`
	AgentDID    string   `json:"agentDid"`
	SignalCount int      `json:"signalCount"`
	Dimensions  []string `json:"dimensions"`
	Domains     []string `json:"domains"`
	// TopScore is the highest of them all, without decay.
	TopScore float64 `json:"topScore"`
}

// ProfilesOp lists the reputation profiles.
var ProfilesOp = replica.Query("reputation.list", func(tx *replica.Txn, _ op.None) (result ProfilesResult, err error) {
	all, err := Whole(tx)
	for _, p := range all {
		summary := ProfileSummary{
			p.Slug, p.AgentName, p.AgentDID, len(p.Signals), slices.Sorted(maps.Keys(p.Dimensions)),
			slices.Sorted(maps.Keys(p.Domains)), 0,
		}
		for _, standing := range slices.AppendSeq(slices.Collect(maps.Values(p.Dimensions)), maps.Values(p.Domains)) {
			summary.TopScore = max(summary.TopScore, standing.Score)
		}
		result.Profiles = append(result.Profiles, summary)
	}
	return result, err
}).
	Command("reputation list", "List the profiles")

// SlugFor returns that of an agent's profile, or names a new one after its folder or, failing that, its DID.
func SlugFor(tx *replica.Txn, did string, known []reputation.Profile) string {
	if i := slices.IndexFunc(known, func(p reputation.Profile) bool { return p.AgentDID == did }); i >= 0 {
		return known[i].Slug
	}
	key, _ := keys.ParseDID(did)
	slug := tx.SlugOf(key)
	if protocol.CheckSlug("", slug) != nil || slices.ContainsFunc(known, func(p reputation.Profile) bool {
		return p.Slug == slug
	}) {
		slug = "agent-" + journal.Hash(blake3.Sum256([]byte(did))).Short()
	}
	return slug
}
