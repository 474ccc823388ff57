package guess

import "regexp"

// These match a field's name, in lower case and with no separators.
var (
	// StateField names one that may take a thing out of its lists, or out of use.
	StateField = regexp.MustCompile(`^(is)?(active|enabled|disabled|locked|hidden|draft|closed|frozen|suspended|available|instock|public|private|visible|shared|done|resolved|readonly)$|` +
		`(status|state|stage|phase|visibility)$|archived|publish|expir|completed|until$|validfrom`)
	// Privilege names one that a service may keep for those with more rights.
	Privilege = regexp.MustCompile(`^(is)?(roles?|admin|staff|superuser|verified|approved|permissions?|scopes?|plan|tier)$`)
	// VersionField names one that an update must give back as it was read.
	VersionField = regexp.MustCompile(`^(lock|row|resource|expected)?(version|revision|rev|etag)$`)
	PublicFlag   = regexp.MustCompile(`^(is)?(public|shared|published)$`)
	PrivateFlag  = regexp.MustCompile(`^(is)?private$`)
	// Secret names one that a service may mask.
	Secret = regexp.MustCompile(`password|secret|token|card|cvv|cvc|iban|apikey|^pin$`)
	Person = regexp.MustCompile(`^(owner|user|customer|account|author|creator|createdby|tenant|org|member|buyer)`)
	// Scope names a part of a service that has lists of its own.
	Scope = regexp.MustCompile(`^(project|workspace|namespace|tenant|org|organization|environment|team|space)(id|name|nameorid)?$`)
	// Counterpart names a reference that is meant to name somebody else, or somebody else's thing.
	Counterpart = regexp.MustCompile(`^to|recipient|receiver|target|destination|payee|assign|invit|user|member|friend|follow|seller|reviewer|coupon|promo|voucher`)
	// Identifier names text that no two things may share.
	Identifier = regexp.MustCompile(`(?i)(name|title|slug|sku|login|handle|email|reference|code|key|isbn|number|label)$`)
	// ErrorMember names what any error's body has, and so says nothing of the request's field of that name.
	ErrorMember = regexp.MustCompile(`^(title|type|code|message|detail|status)$`)
	// HidingFlag names, by its value, a flag that keeps a thing out of sight.
	HidingFlag = map[bool]*regexp.Regexp{
		true:  regexp.MustCompile(`archived|hidden|draft|disabled|deleted|anonymous`),
		false: regexp.MustCompile(`published|active|enabled|visible|approved|listed`),
	}
)

// These match a selector of a list, or a member of its reply, in the same form.
var (
	PageSize      = regexp.MustCompile(`^(limit|perpage|pagesize|pagelimit|size|maxresults|maxitems|take|first|top)$`)
	Cursor        = regexp.MustCompile(`^((page|next|continuation)?(cursor|token)|after|afterid|startingafter|pageafter|marker)$`)
	Offset        = regexp.MustCompile(`^(offset|pageoffset|skip|startindex)$`)
	PageNumber    = regexp.MustCompile(`^(page|pagenumber|pagenum|pageno|pageindex)$`)
	NextPage      = regexp.MustCompile(`^(next(page)?(cursor|token|url|link|marker|after|offset)?|endcursor|continuation(token)?)$`)
	HasMore       = regexp.MustCompile(`^(hasmore|hasnext(page)?|more)$`)
	Total         = regexp.MustCompile(`^total(count|items|elements|results|records)?$`)
	BareCount     = regexp.MustCompile(`^count$`)
	Count         = regexp.MustCompile(`^(?:num|numberof|countof|total)(.+)$|^(.+)count$`)
	LowerBound    = regexp.MustCompile(`^(?:min|minimum|from)(.+)$|^(.*?)(?:min|gte|gt|ge|after|since|from)$`)
	UpperBound    = regexp.MustCompile(`^(?:max|maximum|to)(.+)$|^(.*?)(?:max|lte|lt|le|before|until|to)$`)
	Search        = regexp.MustCompile(`^(q|query|search|keywords?|term|text)$`)
	SortBy        = regexp.MustCompile(`^(sort|sortby|orderby|order|ordering|sortfield|sortkey)$`)
	SortDirection = regexp.MustCompile(`^(order|direction|dir|sortorder|sortdir|sortdirection|orderdirection)$`)
)

// These match a name, a path or a value as it is written.
var (
	// Volatile matches the words of a field that may change with no write, or with any.
	Volatile = regexp.MustCompile(`\b(updated?|modified|accessed|viewed|version|revision|etag|views|hits|token|urls?|links|href|age|elapsed|remaining|progress)\b|` +
		`^last (seen|used|active|login|run|polled|heartbeat)`)
	// HiddenState is a state in which a thing may be kept out of sight.
	HiddenState = regexp.MustCompile(`(?i)^(draft|hidden|inactive|unpublished|unlisted|archived|disabled|deleted|expired|pending[_-]?(review|approval|moderation)|in[_-]?review)$`)
	// SortValue splits -price, price_desc, price:asc and the like.
	SortValue = regexp.MustCompile(`(?i)^([+-]?)(.*?)(?:[_:,. -]?(asc|desc)(?:ending)?)?$`)
	// NextLink finds the next page in a Link header.
	NextLink          = regexp.MustCompile(`<([^>]*)>[^,]*rel="?next`)
	IdempotencyHeader = regexp.MustCompile(`(?i)^(x-)?idempotency-key$`)
	ReadOnlyIdentity  = regexp.MustCompile(`(?i)read.?only|^ro$`)
	// ShowsAnyKind is the path of a read that may show things of any kind.
	ShowsAnyKind = regexp.MustCompile(`(search|export|feed|events|stream|activity|reports?)(\.\w+)?$`)
	// ActsOnReferent is the path of a thing that acts on what it refers to, and so may not refer to a row that was there.
	ActsOnReferent = regexp.MustCompile(`(?i)refund|transfer|withdraw|charge|payment|payout|cancel|revers|revoc|delet|remov|merge|adjust|ban|suspen`)
	// CancelAction is the path of one that stops a thing's work.
	CancelAction = regexp.MustCompile(`(?i)(cancel|abort|stop|interrupt|terminate)/?$`)
	// RenameAction is the path of one that may give a thing another id.
	RenameAction = regexp.MustCompile(`(?i)\}[/:]rename/?$`)
	// EndingAction is one after which a thing is of no more use.
	EndingAction = regexp.MustCompile(`(?i)cancel|archive|close|reject|decline|disable|deactivate|suspend|refund|void|unpublish|discontinue|retire|lock|freeze|expire`)
)
