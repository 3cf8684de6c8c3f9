<Style>
  .grid { max-height: 420px; overflow: auto; margin: 8px 0; }
  .review .grid { max-height: max(130px, 100vh - 690px); }
  .grid .lsf-richtext, .grid .lsf-richtext__container, .grid .lsf-htx-richtext { overflow: visible; }
  .grid table, .result table { border-collapse: separate; border-spacing: 0; font-size: 13px; }
  .grid th, .grid td, .result th, .result td { border: 0 solid #8884; border-width: 0 1px 1px 0; padding: 3px 8px; text-align: left; }
  .grid th, .result th { position: sticky; top: 0; white-space: nowrap; background: var(--color-neutral-surface-active, #e8e8e8); }
  .review .grid td { white-space: nowrap; }
  .grid .kept { background: #ffd54a55; }
  .grid p { margin: 6px 0 2px; }
  .title { font-weight: 600; font-size: 13px; opacity: 0.75; }
  .remark { color: #c2560c; }
  .result { max-height: 118px; overflow: auto; width: fit-content; max-width: 100%; }
  .question { font-size: 19px; margin-bottom: 8px; }
  .outcome { background: #8881; border-radius: 6px; padding: 6px 12px; flex: 1; min-width: 0; }
  .outcome p { margin: 2px 0; }
  .outcome code, .sql textarea { font-family: monospace; font-size: 13px; white-space: pre-wrap; }
  .row { display: flex; gap: 0 10px; align-items: baseline; flex-wrap: wrap; }
  .row .lsf-choices, .row .lsf-labels, .row .lsf-text-area { margin: 2px 0; }
  .row .ant-form-item { margin-bottom: 0; }
  .items { flex: 1; gap: 0 28px; }
  .menu { width: 190px; }
  .box { width: 150px; }
  .caption { width: 72px; }
</Style>
