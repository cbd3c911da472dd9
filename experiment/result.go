package experiment

import (
	"encoding/json"
	"errors"
	"io/fs"
	"time"

	"github.com/awp/awp/workspace"
)

// Result is what came of one run.
type Result struct {
	ExperimentID string    `json:"experimentId"`
	ManifestoID  string    `json:"manifestoId"`
	SocietyID    string    `json:"societyId"`
	StartedAt    time.Time `json:"startedAt"`
	EndedAt      time.Time `json:"endedAt"`
	TotalCycles  int       `json:"totalCycles"`
	Cycles       []Cycle   `json:"cycles"`
	// FinalReputations are by the agents' ids.
	FinalReputations       map[string]Reputation `json:"finalReputations"`
	AggregateMetrics       Aggregate             `json:"aggregateMetrics"`
	SuccessCriteriaResults []CriterionResult     `json:"successCriteriaResults"`
	// AntiPatternsNotEvaluated are the ids of those that have no detector here.
	AntiPatternsNotEvaluated []string `json:"antiPatternsNotEvaluated,omitempty"`
	// Models are the names of those that it has used.
	Models []string `json:"models,omitempty"`
	// Scoring says where the reputations come from. It is empty in another program's result.
	Scoring string `json:"scoring,omitempty"`
}

const scoring = "Contract scores, and the reliability that follows from them, are model-judged. " +
	"Timeliness, epistemic hygiene and coordination come from fixed rules. No person checked any."

// ReadResult reads a result's file.
func ReadResult(path string) (Result, error) {
	r, err := readJSON[Result](path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && r.ExperimentID == "" {
		return r, failf(workspace.CodeNotFound, "%s holds no result; results are in a society's metrics/ folder", path)
	}
	return r, err
}

// Reputation is an agent's, as it has decayed.
type Reputation struct {
	AgentDID   string                      `json:"agentDid"`
	AgentName  string                      `json:"agentName"`
	Dimensions map[string]workspace.Rating `json:"dimensions"`
	// OverallScore is their mean.
	OverallScore float64 `json:"overallScore"`
}

// Aggregate sums up a run's cycles.
type Aggregate struct {
	TotalTasks         int     `json:"totalTasks"`
	TotalSuccesses     int     `json:"totalSuccesses"`
	TotalFailures      int     `json:"totalFailures"`
	OverallSuccessRate float64 `json:"overallSuccessRate"`
	TotalTokens        int64   `json:"totalTokens"`
	TotalDurationMs    float64 `json:"totalDurationMs"`
	AvgCycleDurationMs float64 `json:"avgCycleDurationMs"`
}

// Cycle is one round of contracts.
type Cycle struct {
	CycleNumber       int                `json:"cycleNumber"`
	StartedAt         time.Time          `json:"startedAt"`
	EndedAt           time.Time          `json:"endedAt"`
	ContractsCreated  []string           `json:"contractsCreated"`
	TasksExecuted     []Task             `json:"tasksExecuted"`
	ReputationChanges []ReputationChange `json:"reputationChanges"`
	Metrics           Metrics            `json:"metrics"`
}

// Metrics are a cycle's. TotalTokens counts every call: to forecast, to work and to judge.
type Metrics struct {
	TasksAttempted       int         `json:"tasksAttempted"`
	TasksSucceeded       int         `json:"tasksSucceeded"`
	TasksFailed          int         `json:"tasksFailed"`
	SuccessRate          float64     `json:"successRate"`
	TotalTokens          int64       `json:"totalTokens"`
	TotalDurationMs      float64     `json:"totalDurationMs"`
	AvgTaskDurationMs    float64     `json:"avgTaskDurationMs"`
	AntiPatternsDetected []Detection `json:"antiPatternsDetected"`
}

// Detection is an anti-pattern that an agent has shown.
type Detection struct {
	PatternID string  `json:"patternId"`
	AgentID   string  `json:"agentId"`
	Penalty   float64 `json:"penalty"`
}

// ReputationChange is one of more than 0.001, over a cycle.
type ReputationChange struct {
	AgentID   string  `json:"agentId"`
	Dimension string  `json:"dimension"`
	OldScore  float64 `json:"oldScore"`
	NewScore  float64 `json:"newScore"`
	Delta     float64 `json:"delta"`
}

// Task is one contract's course.
type Task struct {
	ContractID string     `json:"contractId"`
	AgentID    string     `json:"agentId"`
	Result     TaskResult `json:"result"`
	// Forecast is the chance of success that the agent gave itself first, if it gave one.
	Forecast *float64 `json:"forecast,omitempty"`
	// Evaluation is set if there was an artifact to judge.
	Evaluation *Evaluation `json:"evaluation,omitempty"`
}

// TaskResult is what an agent did. It has succeeded if it wrote an artifact, and then completed its contract or came to an end of its own.
type TaskResult struct {
	Success    bool       `json:"success"`
	Output     string     `json:"output,omitempty"`
	ToolCalls  []ToolCall `json:"toolCalls"`
	Tokens     Tokens     `json:"tokens"`
	DurationMs float64    `json:"durationMs"`
	Error      string     `json:"error,omitempty"`
}

// ToolCall is one that an agent made. Arguments that are not JSON are given as a string.
type ToolCall struct {
	ID         string          `json:"id"`
	Name       string          `json:"name"`
	Arguments  json.RawMessage `json:"arguments"`
	Result     json.RawMessage `json:"result"`
	Error      string          `json:"error,omitempty"`
	DurationMs float64         `json:"durationMs"`
}

// Evaluation is the delegator's model's judgement. With an Error there are no scores.
type Evaluation struct {
	Evaluator string `json:"evaluator"`
	// Method is always "model-judged".
	Method        string           `json:"method"`
	Model         string           `json:"model"`
	Scores        workspace.Scores `json:"scores,omitempty"`
	WeightedScore *float64         `json:"weightedScore,omitempty"`
	Tokens        Tokens           `json:"tokens"`
	Error         string           `json:"error,omitempty"`
}

// CriterionResult says whether a run has met a criterion. If NotEvaluated gives a reason, the rest says nothing.
type CriterionResult struct {
	CriterionID  string  `json:"criterionId"`
	Met          bool    `json:"met"`
	ActualValue  float64 `json:"actualValue"`
	Threshold    float64 `json:"threshold"`
	NotEvaluated string  `json:"notEvaluated,omitempty"`
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func measure(tasks []Task) (m Metrics) {
	for _, t := range tasks {
		if m.TasksAttempted++; t.Result.Success {
			m.TasksSucceeded++
		}
		if m.TotalTokens += t.Result.Tokens.total(); t.Evaluation != nil {
			m.TotalTokens += t.Evaluation.Tokens.total()
		}
		m.TotalDurationMs += t.Result.DurationMs
	}
	m.TasksFailed, m.SuccessRate = m.TasksAttempted-m.TasksSucceeded, ratio(float64(m.TasksSucceeded), float64(m.TasksAttempted))
	m.AvgTaskDurationMs = ratio(m.TotalDurationMs, float64(m.TasksAttempted))
	return m
}

func aggregate(cycles []Cycle) Aggregate {
	var tasks []Task
	for _, c := range cycles {
		tasks = append(tasks, c.TasksExecuted...)
	}
	m := measure(tasks)
	return Aggregate{m.TasksAttempted, m.TasksSucceeded, m.TasksFailed, m.SuccessRate, m.TotalTokens, m.TotalDurationMs, ratio(m.TotalDurationMs, float64(len(cycles)))}
}

// PerCycle returns one number for each of a run's cycles.
func (r Result) PerCycle(measure func(Cycle) float64) []float64 {
	values := make([]float64, len(r.Cycles))
	for i, c := range r.Cycles {
		values[i] = measure(c)
	}
	return values
}
